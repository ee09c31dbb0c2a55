import random
import textwrap

import numpy as np
import pytest

from dyetrace.errors import UnusableInputError
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.finder import Content
from dyetrace.text import synthetic
from dyetrace.text.carrier.channel import mistyped
from dyetrace.text.identify.finder import TextFinder
from dyetrace.text.plugin import TextCarrier

FINDER = TextFinder()
SIBLINGS = 20
CHANGES = {
    "whole": str,
    "a sentence or two": lambda text: text[2000:2090],
    "quoted": lambda text: textwrap.indent(textwrap.fill(text[1000:1400].upper(), 31), "> "),
    "retyped": lambda text: mistyped(text[1000:1400], 0.05),
    "repeated": lambda text: 50 * text[1000:1400],
}


@pytest.fixture(scope="module")
def siblings(tmp_path_factory):
    """The landmarks of other reports, written from the same few sentences."""
    master, entries = tmp_path_factory.mktemp("siblings") / "master", []
    for seed in range(1, SIBLINGS + 1):
        synthetic.write(master, slots=120, seed=seed)
        entries.append(list(FINDER.landmarks(master)))
    return entries


@pytest.fixture
def found(siblings, tmp_path):
    def found(text, *masters):
        """The candidates among the masters, which are numbered from 0, and the siblings after them."""
        (tmp_path / "leak").write_bytes(text.encode())
        with FINDER.examine(tmp_path / "leak") as leak:
            index = MemoryIndex([*map(FINDER.landmarks, masters), *siblings])
            return [candidate.asset for candidate in leak.candidates(index)]

    return found


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_gives_its_master_first(issue, report, found, change):
    copy = issue(report())
    assert found(CHANGES[change](copy.text), copy.master)[0] == 0


def test_a_whole_copy_gives_one_candidate_and_is_read(issue, report, found, tmp_path):
    copy = issue(report())
    assert found(copy.text, copy.master) == [0]
    with FINDER.examine(tmp_path / "leak") as leak:
        assert np.array_equal(
            TextCarrier().read(leak, copy.master, copy.parameters)[0].symbols.values > 0, copy.codeword
        )
        assert leak.resembles(b"") == Content.UNKNOWN


def test_a_master_registered_twice_and_two_texts_in_one_leak_all_come_up(issue, report, found):
    one, other = issue(report()), issue(report(seed=99))
    assert sorted(found(one.text + other.text[:300], one.master, other.master, one.master)) == [0, 1, 2]


def test_a_preamble_that_many_masters_share_brings_up_the_right_one_first(issue, report, found):
    preamble = report(slots=6, seed=99)
    copies = [issue(preamble + report(slots=40, seed=100 + number)) for number in range(8)]
    candidates = found(copies[5].text, *(copy.master for copy in copies))
    assert candidates[0] == 5
    assert set(candidates) == set(range(8))


@pytest.mark.parametrize("characters", [120, 1000, 5000])
def test_every_version_of_a_chapter_comes_up(issue, report, found, characters):
    paragraphs = report(slots=60).split("\n\n")
    versions = [
        issue(
            "\n\n".join([*paragraphs[:number], report(6, seed=100 + number), *paragraphs[number:]]),
            seed=number,
        )
        for number in range(2, 10)
    ]
    abridged = issue("\n\n".join(paragraphs[:2]))
    masters = [copy.master for copy in (*versions, abridged)]
    assert set(range(9)) <= set(found(versions[-1].text[:characters], *masters))


def test_a_text_of_nothing_but_slots_and_a_text_without_spaces_are_found(issue, found):
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnop", k=5)) for _ in range(200)]
    slots = issue(" ".join(f"{{{a}|{b}}}" for a, b in zip(words[::2], words[1::2], strict=True)))
    chinese = issue("".join(chr(0x4E00 + generator.randrange(500)) for _ in range(300)) + "{\u5927|\u5c0f}")
    assert found(slots.text[:300], slots.master, chinese.master) == [0]
    assert found(chinese.text[100:130], slots.master, chinese.master) == [1]


def test_an_unregistered_text_gives_few_candidates_and_a_tiny_one_none(issue, report, found):
    assert len(found(issue(report()).text)) <= 3
    assert found("") == found("Too short.") == []


def test_a_leak_that_is_not_utf_8_is_refused(tmp_path):
    (tmp_path / "leak").write_bytes("déjà vu".encode("latin-1"))
    with pytest.raises(UnusableInputError, match="UTF-8"):
        FINDER.examine(tmp_path / "leak")
