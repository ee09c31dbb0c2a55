"""A trace's result as people read it. The API, the report and the evidence all show this."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, Field

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, Verdict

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


class Accused(BaseModel):
    recipient: Name
    copy_id: CopyId
    asset_id: AssetId
    false_accusation_bound: float = Field(
        description="The chance that any innocent recipient would match this well is at most this",
        examples=[3e-41],
    )
    score: float = Field(description="In standard deviations of an innocent's score", examples=[31.4])
    pooled_copy_ids: list[str] = Field(
        [], description="If no asset alone was enough: their copies, at least one of which is in the leak"
    )


class Lead(BaseModel):
    """Someone to look into. Unless `accused` is true, this is no evidence against them."""

    recipient: Name
    copy_id: CopyId
    score: float = Field(description="In standard deviations of an innocent's score", examples=[31.4])
    accused: bool


class Reading(BaseModel):
    file: int = Field(description="Its place among the files that were sent, from 0")
    used: bool = Field(description="False if it was left out for being unmarked while another was not")
    alignment: dict[str, Any] = Field(description="What matched, and what was undone")


class Found(BaseModel):
    """What was learnt of one asset."""

    asset_id: AssetId
    title: str | None
    medium: str
    verdict: Verdict
    accused: list[Accused] = Field(description="On this asset's evidence alone")
    leads: list[Lead]
    recipients_tested: int = Field(examples=[1000])
    score_census: list[int] = Field(description="How many scored in each quarter of a deviation from -6 to 6")
    share_of_code_read: float = Field(examples=[0.98])
    readings: list[Reading]
    trace_number: int = Field(description="1 for the asset's first trace", examples=[1])


class Result(BaseModel):
    """From `asset_id` on, it repeats the first of `assets`."""

    verdict: Verdict | None = None
    explanation: str | None = Field(None, examples=[EXPLANATIONS[Verdict.ATTRIBUTED]])
    advice: list[str] = Field([], description="What would help, if the verdict is `inconclusive`")
    accused: list[Accused] = Field(
        [], description="Those who pass the sound test, each once, and nobody else"
    )
    assets: list[Found] = Field([], description="Each asset that was found, the most telling first")
    decoder: Decoder
    false_accusation_bound: float = Field(description="As it was asked for", examples=[DEFAULT_BOUND])
    leak_sha256s: list[str]
    asset_id: AssetId | None = Field(None, description="Null if the verdict is `unknown_asset`")
    leads: list[Lead] = Field([], description="The likeliest recipients, best first, accused or not")
    recipients_tested: int | None = None
    share_of_code_read: float | None = None
    alignment: dict[str, Any] | None = None
    trace_number: int | None = None

    def without_leads(self) -> Self:
        """For other people's eyes: a lead is no evidence, and must not come under suspicion."""
        assets = [found.model_copy(update={"leads": []}) for found in self.assets]
        return self.model_copy(update={"leads": [], "assets": assets})
