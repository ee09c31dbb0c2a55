"""Deciding which alternative a placed passage shows in each of its slots, or that it cannot be told."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import OSA

from dyetrace.core.arrays import Bits
from dyetrace.text.align.walk import Passage
from dyetrace.text.common.folding import BRACES, fold
from dyetrace.text.common.lattice import Lattice
from dyetrace.text.common.template import Template

MOST_CONTEXT_PIECES = 24  # bounds the work in a long row of empty alternatives
CONTEXT_LETTERS_PER_SLIP = 4  # worse context may be other text, beyond the excerpt's edge
FIRST_SLIP_LETTERS = 3  # in a shorter alternative, one slip is another word
LETTERS_PER_FURTHER_SLIP = 8
BRACED = re.compile(r"\{([^{}]*)\}")


def collapse_unfilled(template: Template, leak: str) -> str:
    """The leak's letters, with each slot that still lists its alternatives cut to a brace and the first.

    The template then aligns with its own place, where the brace erases every slot. Left as it is, it would
    fit better where the master repeats a passage with other slots, and be read there.
    """
    firsts = {fold("".join(slot.alternatives)): fold(slot.alternatives[0]) for slot in template.slots}
    return BRACED.sub(lambda found: "{" + firsts[found[1]] if found[1] in firsts else found[0], leak)


def read_choices(lattice: Lattice, leak: str, passage: Passage, disputed: Bits) -> Iterator[tuple[int, int]]:
    """The slot number and the chosen alternative, for each slot that the passage shows unambiguously."""
    shown = [lattice.pieces[piece][n] for piece, n in zip(passage.pieces, passage.choices, strict=True)]
    for step, piece in enumerate(passage.pieces):
        if piece not in lattice.slots or disputed[passage.cuts[step] : passage.cuts[step + 1] + 1].any():
            continue
        before = _context(shown, range(step - 1, -1, -1), lattice.kmer_letters, passage.first == 0)
        at_end = passage.pieces.stop == len(lattice.pieces)
        after = _context(shown, range(step + 1, len(shown)), lattice.kmer_letters, at_end)
        if before is None or after is None:
            continue
        seen = leak[passage.cuts[step - before] : passage.cuts[step + after + 1]]
        options = lattice.pieces[piece - before : piece + after + 1]
        if _is_clear(seen, shown[step - before : step + after + 1], options, before):
            yield lattice.slots[piece], passage.choices[step]


def _context(shown: list[str], steps: range, letters: int, ends_master: bool) -> int | None:
    """How many of ``steps`` it takes to hold that many letters. None if the excerpt ends too soon."""
    for count, step in enumerate(steps[:MOST_CONTEXT_PIECES], 1):
        letters -= len(shown[step])
        if letters <= 0:
            return count
    return len(steps) if ends_master and len(steps) <= MOST_CONTEXT_PIECES else None


def _is_clear(seen: str, shown: list[str], options: list[tuple[str, ...]], slot: int) -> bool:
    """Whether ``seen`` is the pieces ``shown``, with the one at ``slot`` in no other wording."""
    left, wording, right = "".join(shown[:slot]), shown[slot], "".join(shown[slot + 1 :])
    expected = left + wording + right
    if any(seen.count(brace) > expected.count(brace) for brace in BRACES):
        return False
    # At the master's edge, a cut through a longer alternative would leave this one.
    others = [other for other in options[slot] if other != wording]
    if any((not left and o.endswith(wording)) or (not right and o.startswith(wording)) for o in others):
        return False
    slips = OSA.distance(seen, expected)
    left_slips, right_slips = _opening_slips(left, seen), _opening_slips(right[::-1], seen[::-1])
    own_slips = max(0, slips - left_slips - right_slips)
    return (
        left_slips <= len(left) // CONTEXT_LETTERS_PER_SLIP
        and right_slips <= len(right) // CONTEXT_LETTERS_PER_SLIP
        and own_slips <= 1 + (len(wording) - FIRST_SLIP_LETTERS) // LETTERS_PER_FURTHER_SLIP
        and all(OSA.distance(seen, rival) > slips + own_slips for rival in _rivals(shown, options, slot))
    )


def _opening_slips(context: str, seen: str) -> int:
    """The fewest slips with which ``seen`` opens with ``context``."""
    if seen.startswith(context):
        return 0
    drift = 1 + len(context) // CONTEXT_LETTERS_PER_SLIP
    return min(OSA.distance(context, seen[:n]) for n in range(len(context) - drift, len(context) + drift + 1))


def _rivals(shown: list[str], options: list[tuple[str, ...]], slot: int) -> Iterator[str]:
    """The competing readings: with this slot reworded, alone or together with a neighbour.

    Neighbours matter in a template such as ``{so |}{so |}``.
    """
    for other in options[slot]:
        if other == shown[slot]:
            continue
        rival = [*shown[:slot], other, *shown[slot + 1 :]]
        yield "".join(rival)
        for near, wordings in enumerate(options):
            if near != slot:
                head, tail = "".join(rival[:near]), "".join(rival[near + 1 :])
                yield from (head + wording + tail for wording in wordings if wording != shown[near])
