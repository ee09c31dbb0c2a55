"""A made-up survey report with alternatives, for the tests."""

import random
import re
import textwrap
from pathlib import Path

LINE_CHARACTERS = 88
SENTENCES_PER_PARAGRAPH = 6
SYLLABLES = "al bar cor dun el fen gar hol is kel lan mor nor os pen ril sel tor ul ven wick yar"

# Every sentence has one slot, and enough invented names that two reports share no passage.
SENTENCES = (
    "NAME VERB the THING at NAME, and NAME REPORTED it STATE.",
    "The NAME THING is STATE, HOWEVER NAME has VERB NUMBER more near NAME.",
    "In NAME, ABOUT NUMBER people use NAME's THING.",
    '"The THING at NAME is VERY STATE," NAME told NAME.',
    "NAME will START work on the NAME THING after NAME.",
    "A SIZE THING stands between NAME and NAME, NUMBER paces from NAME.",
    "NAME OFTEN VERB the STATE THING of NAME with NAME.",
    "At NAME the THING NEEDS NUMBER crowns from NAME.",
)
FIXED = {
    "VERB": "inspected, measured, mended, sketched, painted, visited, mapped, leased, cleared, rebuilt",
    "THING": "bridge, mill, granary, ferry, orchard, well, chapel, quarry, market, weir, kiln, school, pier",
    "STATE": "sound, flooded, busy, derelict, damp, narrow, crowded, quiet, overgrown, handsome, unsafe",
}
SLOTS = {
    "REPORTED": "{called|declared}, {judged|thought}, {found|considered}",
    "HOWEVER": "{but|yet}, {although|even if}, {while|whereas}",
    "ABOUT": "{about|roughly}, {nearly|almost}, {more than|over}",
    "VERY": "{very |}, {rather |quite }, {still |}",
    "START": "{start|begin}, {finish|complete}, {resume|go on with}",
    "SIZE": "{big|large}, {small|little}, {colourful|colorful}",
    "OFTEN": "{often|frequently}, {seldom|rarely}, {once|formerly}",
    "NEEDS": "{needs|requires}, {gets|receives}, {earns|brings in}",
}
BLANK = re.compile(r"VERY |[A-Z]{4,}")


def write(target: Path, *, slots: int = 400, seed: int = 0) -> None:
    """Write a template with that many slots, each of two alternatives, so that its code is as long."""
    generator = random.Random(seed)

    def filling(blank: re.Match[str]) -> str:
        kind = blank[0].strip()
        if kind == "NAME":
            return "".join(generator.choices(SYLLABLES.split(), k=3)).capitalize()
        if kind == "NUMBER":
            return str(generator.randrange(20, 1000))
        return generator.choice((FIXED | SLOTS)[kind].split(", ")).replace(" ", "_")

    sentences = [BLANK.sub(filling, generator.choice(SENTENCES)) for _ in range(slots)]
    paragraphs = (
        textwrap.fill(" ".join(sentences[start : start + SENTENCES_PER_PARAGRAPH]), LINE_CHARACTERS)
        for start in range(0, slots, SENTENCES_PER_PARAGRAPH)
    )
    # Underscores stand for the spaces within slots, which keeps each slot on one line.
    target.write_bytes(("\n\n".join(paragraphs).replace("_", " ") + "\n").encode())
