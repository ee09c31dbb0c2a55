"""What the evidence ZIP holds. Files that were handed to others depend on these shapes."""

from datetime import datetime

from pydantic import BaseModel, Field

from dyetrace.evidence.chain import Head
from dyetrace.tracing.result import Result

SUMMARY, WORKINGS, LOG, LOG_DIGESTS, REPORT = (
    "result.json",
    "workings.json",
    "log.json",
    "log-digests.bin",
    "report.pdf",
)
GUIDE = """\
Evidence of one trace, made by dyetrace. Keep this ZIP as it is: its signature covers every byte.

  report.pdf       The result in plain words. Start here.
  leak-*           The files that were traced, untouched
  result.json      The result as data
  workings.json    What was read from the leak, and each accused's codeword and test weights
  log.json         The log's entries on these assets, these copies and this trace
  log-digests.bin  The SHA-256 of every entry from the first of those to the latest, which links them up

To check it, with no network and no access to the service:

  dyetrace verify THIS.zip --public-key THE-SERVICES-KEY.pem
"""


class Summary(BaseModel):
    trace_id: str
    traced_at: datetime
    exported_at: datetime
    dyetrace_version: str
    result: Result = Field(description="Without leads")
    leak_files: dict[str, str] = Field(
        description="The SHA-256 of each file that is enclosed, by its name here"
    )


class Code(BaseModel):
    """An asset's biases, as the log committed to them, and what the leak reads as. Bytes are in hex."""

    packed_biases: str = Field(description="16 bits each, little-endian, in 65,536ths")
    salt: str
    values: list[float]
    variances: list[float | None] = Field(description="Null where nothing was read")


class Part(BaseModel):
    asset_id: str
    copy_id: str
    codeword: str = Field(description="Packed bits, the first in the top bit")
    salt: str
    weights: list[float]


class Grounds(BaseModel):
    """One accusation. Its parts are tested as one code, and ``chances`` tests share the bound."""

    recipient: str
    recipient_salt: str = Field(description="Empty if their name has been erased")
    chances: int
    parts: list[Part]


class Calculations(BaseModel):
    codes: dict[str, Code]
    accusations: list[Grounds]


class Excerpt(BaseModel):
    """The digests lead from ``start`` to ``head``. ``bodies`` are by sequence number."""

    start: Head
    head: Head
    bodies: dict[int, str]
