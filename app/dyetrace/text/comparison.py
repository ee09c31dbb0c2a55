"""Where a leaked text lies in an accused's copy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dyetrace.interfaces.comparison import Issued, Pair, bar
from dyetrace.text.common.plain import LINE_END

MOST_RANGES = 8
EXCERPT_CHARACTERS = 160


def render_comparison(leak: Path, copy: Issued | None, alignment: Mapping[str, Any]) -> Pair:
    if not (ranges := alignment["lines"]):
        return Pair(None, None, "The leak's passages occur in several places of the text.")
    named = [f"{first:,}" if first == last else f"{first:,} to {last:,}" for first, last in ranges]
    more = f", and {len(named) - MOST_RANGES:,} more" if named[MOST_RANGES:] else ""
    caption = f"The leak matches these lines of the text: {', '.join(named[:MOST_RANGES])}{more}."
    if not copy:
        return Pair(None, None, caption)
    lines = LINE_END.split(copy.file().read_text("utf-8-sig").rstrip())
    # The ranges count the master's lines, and an alternative that spans lines makes the copy shorter.
    count = max(len(lines), ranges[-1][1])
    if words := " ".join(" ".join(lines[ranges[0][0] - 1 : ranges[0][1]]).split()):
        cut = "…" * (len(words) > EXCERPT_CHARACTERS)
        caption += f" From line {ranges[0][0]:,}, the copy reads: “{words[:EXCERPT_CHARACTERS]}{cut}”"
    spans = [(first - 1, last) for first, last in ranges]
    return Pair(None, bar(spans, count, "line 1", f"line {count:,}"), caption)
