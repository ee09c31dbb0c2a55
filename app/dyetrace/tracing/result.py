"""A trace's result as people read it. The library, the API, the report and the evidence all show this."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, computed_field

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, Verdict
from dyetrace.core.odds import odds

ABRIDGED_LENGTH = 25
EXPLANATIONS = {
    Verdict.ATTRIBUTED: "The leak was made from the copy issued to each recipient who is accused.",
    Verdict.INCONCLUSIVE: "The evidence is too weak to name anyone, and leads are not matches.",
    Verdict.UNMARKED: (
        "The leak shows no mark where one would surely have survived. It came from another source than"
        " this asset's copies, or its mark was removed."
    ),
    Verdict.UNKNOWN_ASSET: "No part of any asset that was searched for was found in the leak.",
}

Name = Annotated[str, Field(examples=["ana@example.com"])]
CopyId = Annotated[str, Field(examples=["cpy_0657d1f4107b52e03a9c41d8f27b65"])]
AssetId = Annotated[str, Field(examples=["ast_0657d1f3a2c4e89b1f60c27d54aa13"])]
FilePlace = Annotated[int, Field(description="The place of its file among those that were sent, from 0")]
Locator = Annotated[
    str, Field(description="Where it is, for a person", examples=["album.zip/kit.pdf, page 3"])
]


class Named(BaseModel):
    """Someone who passes the sound test."""

    recipient: Name
    copy_id: CopyId
    asset_id: AssetId
    false_accusation_bound: float = Field(
        description="The chance that any innocent recipient would match this well is at most this",
        examples=[3e-41],
    )

    @computed_field(description="The bound in words", examples=["1 in 10⁴⁰"])  # type: ignore[prop-decorator]
    @property
    def odds(self) -> str:
        return odds(self.false_accusation_bound)


class Accused(Named):
    score: float = Field(description="In standard deviations of an innocent's score", examples=[31.4])
    pooled_copy_ids: list[str] = Field(
        default=[],
        description="If no asset alone was enough: their copies, at least one of which is in the leak",
    )
    parts: list[int] = Field(
        default=[], description="The places in `parts` of what this rests on, the most telling first"
    )
    together: bool = Field(
        default=False,
        description="False if each of those parts names them by itself; true if only all together do",
    )
    chances: int | None = Field(
        default=None,
        description="How many tests the bound allows for: the recipients, times the test's factor",
    )


class Lead(BaseModel):
    """Someone to look into. Unless `accused` is true, this is no evidence against them."""

    recipient: Name
    copy_id: CopyId
    score: float = Field(description="In standard deviations of an innocent's score", examples=[31.4])
    accused: bool


class Observation(BaseModel):
    """One place in a part where an asset was read."""

    file: FilePlace
    part: int | None = Field(default=None, description="Its part's place in `parts`")
    track: int = Field(default=0, description="0 for the master itself, and from 1 for its covers")
    used: bool = Field(description="False if it was left out for being unmarked while another was not")
    shows_mark: bool = Field(
        default=False, description="Whether it surely comes from some copy, and so is no master"
    )
    accused: list[Named] = Field(default=[], description="Whom it names by its own test")
    alignment: dict[str, Any] = Field(description="What matched, and what was undone")


class Inherited(BaseModel):
    """A copy whose mark is in the leak only as far as it is in other assets' masters. It accuses nobody."""

    copy_id: CopyId
    asset_ids: list[str] = Field(description="The assets whose masters were made from that copy")


class Found(BaseModel):
    """What was learnt of one asset."""

    asset_id: AssetId
    title: str | None
    registered_at: datetime | None = Field(default=None, description="Tells apart assets with one title")
    medium: str
    verdict: Verdict
    accused: list[Accused] = Field(description="On this asset's evidence alone")
    inherited: list[Inherited] = []
    leads: list[Lead]
    recipients_tested: int = Field(examples=[1000])
    score_census: list[int] = Field(description="How many scored in each quarter of a deviation from -6 to 6")
    share_of_code_read: float = Field(examples=[0.98])
    symbols_read_clearly: int | None = Field(
        default=None, description="How many symbols were read, if nearly all of them were read without doubt"
    )
    readings: list[Observation]
    trace_number: int = Field(default=1, description="1 for the asset's first trace")


class TracedPart(BaseModel):
    """A recording, picture or text that was examined."""

    file: FilePlace
    locator: Locator
    medium: str
    sha256: str
    size: int
    verdict: Verdict = Field(description="Of this part alone")
    asset_ids: list[str] = Field(description="What it matched, the most telling first")
    accused: list[Named] = Field(description="Whom it names by its own tests")


class TraceNote(BaseModel):
    """Something in the leak that was not examined, or not in full."""

    file: FilePlace
    locator: Locator
    reason: str


class TestCounts(BaseModel):
    """How many tests shared the bound. If there are both kinds, each kind has half of it."""

    alone: int = Field(description="Of one observation, where its asset has others")
    joint: int = Field(description="Of an asset's observations fused, or of several assets pooled")

    @property
    def alone_factor(self) -> int:
        return 2 * self.alone

    @property
    def joint_factor(self) -> int:
        return self.joint * (2 if self.alone else 1)


class Result(BaseModel):
    """From `asset_id` on, it repeats the first of `assets`."""

    verdict: Verdict | None = None
    explanation: str | None = Field(default=None, examples=[EXPLANATIONS[Verdict.ATTRIBUTED]])
    advice: list[str] = Field(default=[], description="What the verdict leaves open, and what would help")
    accused: list[Accused] = Field(
        default=[], description="Those who pass the sound test, each once, and nobody else"
    )
    parts: list[TracedPart] = Field(
        default=[], description="All that was examined, in the order of the files"
    )
    notes: list[TraceNote] = []
    assets: list[Found] = Field(default=[], description="Each asset that was found, the most telling first")
    tests: TestCounts | None = None
    decoder: Decoder
    false_accusation_bound: float = Field(description="As it was asked for", examples=[DEFAULT_BOUND])
    leak_sha256s: list[str]
    asset_id: AssetId | None = Field(default=None, description="Null if the verdict is `unknown_asset`")
    leads: list[Lead] = Field(default=[], description="The likeliest recipients, best first, accused or not")
    recipients_tested: int | None = None
    share_of_code_read: float | None = None
    alignment: dict[str, Any] | None = None
    trace_number: int | None = None

    @computed_field(description="The bound in words", examples=["1 in 1 million"])  # type: ignore[prop-decorator]
    @property
    def odds(self) -> str:
        return odds(self.false_accusation_bound)

    def headed(self) -> Self:
        """With the explanation of its verdict, and the fields that repeat the first asset's."""
        update: dict[str, Any] = {"explanation": self.verdict and EXPLANATIONS[self.verdict]}
        for first in self.assets[:1]:
            repeated = ("asset_id", "leads", "recipients_tested", "share_of_code_read", "trace_number")
            update |= {name: getattr(first, name) for name in repeated}
            update["alignment"] = max(
                first.readings, key=lambda each: (bool(each.accused), each.used)
            ).alignment
        return self.model_copy(update=update)

    def mentions(self) -> list[Named | Lead]:
        """Every entry that names a recipient, in a result that is not yet `headed`."""
        lists: list[Any] = [self.accused, *(part.accused for part in self.parts)]
        for found in self.assets:
            lists += [found.accused, found.leads, *(reading.accused for reading in found.readings)]
        return [entry for entries in lists for entry in entries]

    def without_leads(self) -> Self:
        """For other people's eyes: a lead is no evidence, and must not come under suspicion."""
        assets = [found.model_copy(update={"leads": []}) for found in self.assets]
        return self.model_copy(update={"leads": [], "assets": assets})

    def abridged(self) -> Self | None:
        """With only the first of its parts, notes, assets and readings. None if that would be all of them."""

        def cut(model: Any, *names: str) -> Any:
            return model.model_copy(update={name: getattr(model, name)[:ABRIDGED_LENGTH] for name in names})

        short: Self = cut(self, "parts", "notes", "assets")
        short.assets = [cut(found, "readings") for found in short.assets]
        holders: list[Result | Found] = [short, *short.assets]
        for holder in holders:
            holder.accused = [cut(each, "parts") for each in holder.accused]
        return None if short == self else short
