"""What the evidence ZIP holds. Files that were handed to others depend on these shapes."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from dyetrace.evidence.chain import Head
from dyetrace.tracing.result import Result

SUMMARY, WORKINGS, LOG, LOG_DIGESTS, REPORT, DELIVERY = (
    "result.json",
    "workings.json",
    "log.json",
    "log-digests.bin",
    "report.pdf",
    "delivery.json",
)
GUIDE = """\
Evidence of one trace, made by dyetrace. Keep this ZIP as it is: its signature covers every byte.

  report.pdf       The result in plain words. Start here.
  leak-*           The parts of the leak that an accusation rests on, unless they might be a master
  result.json      The result as data, and where in the leak each enclosed part was found
  workings.json    What was read from the leak, and each accused's codeword and test weights
  delivery.json    Each accused's mails, confirmed notices, plays and downloads
  log.json         The log's entries on these assets, these copies, their links and this trace
  log-digests.bin  The SHA-256 of every entry from the first of those to the latest, to check the log's chain

To check it, with no network and no access to the service:

  dyetrace verify THIS.zip --public-key THE-SERVICES-KEY.pem
"""


class Origin(BaseModel):
    """Where in the leak an enclosed file was found."""

    part: int = Field(description="Its place in the result's `parts`")
    locator: str
    sha256: str
    container_sha256: str | None = Field(description="Of the file that was sent, unless that is this one")

    @classmethod
    def of(cls, result: Result, place: int) -> Self:
        part = result.parts[place]
        sent = result.leak_sha256s[part.file]
        container = None if sent == part.sha256 else sent
        return cls(part=place, locator=part.locator, sha256=part.sha256, container_sha256=container)


class Summary(BaseModel):
    trace_id: str
    traced_at: datetime
    exported_at: datetime
    dyetrace_version: str
    result: Result = Field(description="Without leads")
    leak_files: dict[str, str] = Field(
        description="The SHA-256 of each file that is enclosed, by its name here"
    )
    origins: dict[str, Origin] = Field(default={}, description="Of the same files. Version 0.1 gave none")
    others_left_out: int | None = Field(
        default=None, description="If this is about one accused alone: how many others the trace accuses"
    )


class Symbols(BaseModel):
    """What the leak reads as. Version 0.1 gave this with the asset's `Code`, and later ones with a `Part`."""

    values: list[float] | None = None
    variances: list[float | None] | None = Field(default=None, description="Null where nothing was read")


class Code(Symbols):
    """An asset's biases, as the log committed to them. Bytes are in hex."""

    packed_biases: str = Field(description="16 bits each, little-endian, in 65,536ths")
    salt: str


class Part(Symbols):
    """One copy's share in an accusation."""

    asset_id: str
    copy_id: str
    codeword: str = Field(description="Packed bits, the first in the top bit")
    salt: str
    weights: list[float]
    recipient: str | None = Field(default=None, description="The name in the log, if it is spelt otherwise")
    recipient_salt: str | None = None


class Grounds(BaseModel):
    """One accusation. Its parts are tested as one code. ``chances`` is the recipients times the factor."""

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
