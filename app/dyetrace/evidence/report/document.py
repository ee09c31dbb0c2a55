"""Setting a case as a PDF. The template is given it as JSON, so that nobody's text can become markup."""

import json
import shutil
import tempfile
from base64 import b64decode
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import typst

from dyetrace.codes.tardos.decoding import SCORE_EDGES
from dyetrace.evidence.report import lettering
from dyetrace.evidence.report.case import Case
from dyetrace.tracing.result import Found, Result

MOST_CHARTS = 4
MOST_SPELT_DIGITS = 13  # beyond a million million, a power of ten is easier to read


def write(case: Case, target: Path) -> None:
    result, facts = case.result, case.model_dump()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch)
        for number, exhibit in enumerate(facts["exhibits"]):
            for side in ("leak_picture", "copy_picture"):
                if uri := exhibit[side]:
                    exhibit[side] = f"{side}-{number}.jpg"
                    (folder / exhibit[side]).write_bytes(b64decode(uri.partition(",")[2]))
        for bounded in (facts["result"], *facts["result"]["accused"]):
            bounded["odds"] = odds(bounded["false_accusation_bound"])
        charts = [chart for found in result.assets if (chart := _chart(result, found))]
        facts |= {"charts": charts[:MOST_CHARTS], "score_edges": SCORE_EDGES.tolist()}
        facts |= {"charts_left_out": len(charts[MOST_CHARTS:]), "families": list(lettering.families())}
        (folder / "case.json").write_text(json.dumps(_printable(facts)))
        for template in Path(__file__).parent.glob("*.typ"):
            shutil.copy(template, folder)
        typst.compile(folder / "report.typ", target, root=folder, font_paths=lettering.fonts())


def odds(bound: float) -> dict[str, Any]:
    """The bound as one in ``figure``, or in ten to the ``power``. It is rounded so as to claim no more."""
    one_in = 1 / Decimal(str(bound))
    power, stated = one_in.adjusted(), f"{bound:.2e}"
    if power >= MOST_SPELT_DIGITS:
        return {"figure": None, "power": power, "stated": stated}
    step = 10 ** max(0, power - 1)
    return {"figure": int(one_in) // step * step, "power": None, "stated": stated}


def _chart(result: Result, found: Found) -> dict[str, Any] | None:
    """The scores of an asset's other recipients, and of each accused, who go by their place in the result."""
    alone = {each.recipient: each.score for each in found.accused}
    marks = [
        {
            "place": place,
            "score": alone.get(each.recipient, each.score),
            "is_pooled": bool(each.pooled_copy_ids),
        }
        for place, each in enumerate(result.accused)
        if each.recipient in alone or (each.pooled_copy_ids and each.asset_id == found.asset_id)
    ]
    if not (marks and found.score_census):
        return None
    bins = np.searchsorted(SCORE_EDGES[1:-1], list(alone.values()))
    others = found.score_census - np.bincount(bins, minlength=len(found.score_census))
    return {"asset_id": found.asset_id, "others": others.tolist(), "marks": marks}


def _printable(value: Any) -> Any:
    match value:
        case str():
            return lettering.legible(value)
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case dict():
            return {name: _printable(each) for name, each in value.items() if name != "alignment"}
        case list() | tuple():
            return [_printable(each) for each in value]
    return value
