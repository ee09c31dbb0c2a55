"""Typesetting a case as a PDF. The template is given it as JSON, so that nobody's text can become markup."""

import json
import shutil
import tempfile
from base64 import b64decode
from datetime import datetime
from pathlib import Path
from typing import Any

import typst

from dyetrace.evidence.report import contents, lettering
from dyetrace.evidence.report.case import Case

LISTED_APART: Any = {"parts": True, "notes": True, "alignment": True, "assets": {"__all__": {"readings"}}}


def write(case: Case, target: Path) -> None:
    facts = case.model_dump(
        exclude={"files": True, "deliveries": True, "result": LISTED_APART}
    ) | contents.of(case)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch)
        for number, exhibit in enumerate(facts["exhibits"]):
            for side in ("leak_picture", "copy_picture"):
                if uri := exhibit[side]:
                    exhibit[side] = f"{side}-{number}.jpg"
                    (folder / exhibit[side]).write_bytes(b64decode(uri.partition(",")[2]))
        for bounded in (facts["result"], *facts["result"]["accused"]):
            bounded["figure"] = f"{bounded['false_accusation_bound']:.2e}"
        facts["families"] = list(lettering.families())
        (folder / "case.json").write_text(json.dumps(_printable(facts)))
        for template in Path(__file__).parent.glob("*.typ"):
            shutil.copy(template, folder)
        typst.compile(folder / "report.typ", target, root=folder, font_paths=lettering.fonts())


def _printable(value: Any) -> Any:
    match value:
        case str():
            return lettering.legible(value)
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case dict():
            return {name: _printable(each) for name, each in value.items()}
        case list() | tuple():
            return [_printable(each) for each in value]
    return value
