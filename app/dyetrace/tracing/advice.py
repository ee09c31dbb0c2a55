"""What a result leaves open, and what would help. It names nobody."""

from collections.abc import Iterator
from datetime import datetime

from dyetrace.codes.tardos.decoding import LOOSEST_BOUND, Verdict
from dyetrace.codes.tardos.forecast import Channel
from dyetrace.tracing.result import Found, Result

WELL_READ = 0.9  # of the code; with less, more of the content would help most
CLEAR_SNR = 100.0
MORE = {"audio": "A longer stretch", "image": "A larger part of the picture", "text": "More of the text"}


def advice(result: Result, *, is_named: bool = False, restored: datetime | None = None) -> list[str]:
    """``is_named`` if one asset was asked for. ``restored`` dates the last backup that was restored."""
    said = []
    if restored and result.verdict in (Verdict.INCONCLUSIVE, Verdict.UNKNOWN_ASSET):
        said.append(
            f"This deployment was restored from a backup of {restored:%Y-%m-%d %H:%M} UTC. Assets and copies"
            " that were made between then and the restore are lost, and their leaks cannot be traced."
        )
    said += [*_on_inherited_marks(result), *_on_the_verdict(result, is_named)]
    unmatched = sum(part.verdict == Verdict.UNKNOWN_ASSET for part in result.parts)
    if 0 < unmatched < len(result.parts):
        said.append(
            f"{unmatched:,} of the {len(result.parts):,} parts matched no asset. If one of them should have,"
            " trace it alone and name its asset: that searches harder."
        )
    if result.notes:
        said.append("Some of the leak was not examined, and may hold other copies. The notes say what.")
    return said


def _on_the_verdict(result: Result, is_named: bool) -> Iterator[str]:
    match result.verdict:
        case Verdict.ATTRIBUTED:
            yield "This shows whose copy leaked, not who leaked it. The log shows each fetch of that copy."
            yield "Those who are not named are not cleared: a copy's share may be too small to show."
            if _has_unexplained_marks(result):
                yield "Some parts hold a mark that names nobody. Better files of those may name others."
        case Verdict.INCONCLUSIVE:
            weak = (each for each in result.assets if each.verdict == result.verdict and not each.inherited)
            if found := next(weak, None):
                yield from _on_weak_evidence(found, result.false_accusation_bound)
        case Verdict.UNMARKED:
            yield (
                "Look at who had the master, or a release without marks. No recipient is cleared, since a"
                " mark can be removed on purpose, or by damage such as remaking the file with an AI model."
            )
            yield "An earlier or less processed file of this leak may still hold a mark."
        case Verdict.UNKNOWN_ASSET:
            yield (
                "Nothing in the leak matched the asset that was named. Trace it again without naming one."
                if is_named
                else "Nothing in the leak matched a registered asset. If you know which asset it is, name it:"
                " that searches harder. A master that was never registered, or was deleted, cannot be traced."
            )
            yield "Heavy damage, or a very short or small excerpt, can also hide an asset. Try a better file."


def _on_weak_evidence(found: Found, bound: float) -> Iterator[str]:
    recipients, symbols = found.recipients_tested, found.symbols_read_clearly
    if found.share_of_code_read and not recipients:
        yield "No copy of this asset has been issued, so there is nobody to test."
        return
    if found.share_of_code_read < WELL_READ:
        more = MORE.get(found.medium, "More of the word")
        yield f"{more} would help: only {found.share_of_code_read:.0%} of the code was read."
    if not symbols:
        yield (
            "A larger or less damaged file would help: the leak as it was first posted, not a recording or"
            " a screenshot of it."
        )
    elif not Channel(symbols, CLEAR_SNR, scattered=False).exposes(1, recipients, bound):
        yield (
            f"What was read is undamaged, but {symbols:,} symbols are too few to be sure of singling out one"
            f" of {recipients:,} recipients at this bound."
        )
        if found.medium == "text" and found.share_of_code_read >= WELL_READ:
            yield "A text needs more alternatives before it is sent out."
        if bound < LOOSEST_BOUND:
            yield "A looser bound may name someone, at a greater risk of naming an innocent."
    else:
        yield (
            "What was read is undamaged, yet matches no single copy well enough. Several recipients may have"
            " merged their copies, or it may not come from a copy in this ledger."
        )
    yield (
        "Other assets from the same leak would help, sent with this in one trace. Their evidence adds up."
        if symbols and found.share_of_code_read >= WELL_READ
        else "Other files from the same leak would help, sent with this in one trace. Their evidence adds up."
    )


def _on_inherited_marks(result: Result) -> Iterator[str]:
    for found in result.assets:
        for each in found.inherited:
            yield (
                f"The leak holds an inherited mark: the master of {', '.join(each.asset_ids)} was made from"
                f" a copy of {found.asset_id}. That is no evidence against that copy's recipient, who is"
                " neither accused nor cleared. Make such a master anew, from the unmarked original."
            )


def _has_unexplained_marks(result: Result) -> bool:
    """Whether a part shows a mark, and has no share in any accusation."""
    telling = {place for accused in result.accused for place in accused.parts}
    readings = (reading for found in result.assets if not found.inherited for reading in found.readings)
    return any(each.shows_mark and not each.accused and each.part not in telling for each in readings)
