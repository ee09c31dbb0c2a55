"""The simulated channel: what happens to a text when it is pasted or retyped somewhere else."""

import random
import re
import textwrap

LINE_CHARACTERS = 72
SLIP_RATE = 0.003  # of characters: a careful typist who does not proofread
OPENING_QUOTE = re.compile(r'(?<!\S)"')
CLOSING_QUOTES = str.maketrans({'"': "\u201d", "'": "\u2019"})


def degraded(text: str, keep: float) -> str:
    """The middle share ``keep`` of the text, with a few slips and curly quotes, reflowed."""
    margin = round(len(text) * (1 - keep) / 2)
    typed = mistyped(text[margin : len(text) - margin], SLIP_RATE)
    curled = OPENING_QUOTE.sub("\u201c", typed).translate(CLOSING_QUOTES)
    # textwrap takes quadratic time over a script without spaces, unless it comes in short parts.
    words = re.findall(rf"\S{{1,{LINE_CHARACTERS}}}", curled)
    return textwrap.fill(" ".join(words), LINE_CHARACTERS) + "\n"


def mistyped(text: str, rate: float, seed: int = 0) -> str:
    """The text with about the share ``rate`` of its characters dropped, added, replaced or swapped."""
    generator = random.Random(seed)
    typed = list(text)
    for at in range(len(text) - 1):
        if generator.random() < rate:
            this, following, stray = typed[at], typed[at + 1], generator.choice(text)
            typed[at : at + 2] = generator.choice(
                [("", following), (this + stray, following), (stray, following), (following, this)]
            )
    return "".join(typed)
