import itertools
import random
import re
import textwrap
import unicodedata

import numpy as np
import pytest

from dyetrace.codes.soft import CERTAIN_VARIANCE
from dyetrace.errors import UnusableInputError
from dyetrace.text.carrier.channel import mistyped
from dyetrace.text.plugin import TextCarrier

OPENING = "When the auditors came to the northern warehouse on that wet morning, they found "
CLOSING = " standing behind the loading dock, and nobody could say who had ordered it or why."
CLAUSES = "".join(f"Clause {n} of this deal is {{big|large}} and stays in force.\n" for n in range(100, 300))
ALPHABETS = {
    "chinese": ("".join(map(chr, range(0x4E00, 0x5000))), ""),
    "japanese": ("".join(map(chr, range(0x3042, 0x3093))), ""),
    "korean": ("".join(map(chr, range(0xAC00, 0xD000, 37))), " "),
    "greek": ("".join(map(chr, range(0x3AC, 0x3CA))), " "),
    "turkish": ("abcçdefgğh\u0131ijklmnoöprsştuüvyzß", " "),
}
CHANGES = {
    "none": str,
    "reflowed": lambda text: textwrap.fill(text, 31),
    "hyphenated": lambda text: re.sub(r"(\w{3})(\w{3})", "\\1-\r\n\\2", text),
    "quoted": lambda text: textwrap.indent(text, "> > "),
    "upper case": str.upper,
    "typeset": lambda text: text.replace("fi", "\ufb01").replace("'", "\u02bc").replace('"', "\u201c"),
    "odd spaces": lambda text: "\ufeff" + text.replace(" ", "\xa0").replace("e", "e\u200b\xad\ufe0f"),
    "full width": lambda text: text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_layout_and_typography_cost_no_symbol(issue, report, change):
    copy = issue(report())
    leak = CHANGES[change](copy.text)
    assert copy.positions(leak) == set(range(120))
    assert set(copy.read(leak).symbols.variances) == {CERTAIN_VARIANCE}


@pytest.mark.parametrize("script", ALPHABETS)
def test_an_excerpt_in_any_script_is_read_in_another_case_and_normal_form(issue, script):
    generator, (letters, space) = random.Random(0), ALPHABETS[script]
    words = iter(lambda: "".join(generator.choices(letters, k=3)) + space, None)
    lines = ["{}{}{}{}{{{}|{}}}{}\n".format(*itertools.islice(words, 7)) for _ in range(60)]
    copy = issue("".join(lines))
    excerpt = "".join(copy.text.splitlines()[20:40])
    assert set(range(21, 39)) <= copy.positions(unicodedata.normalize("NFD", excerpt.upper()))
    assert copy.positions(excerpt) <= set(range(20, 40))


@pytest.mark.parametrize(("rate", "least_read"), [(0.01, 0.96), (0.05, 0.85)])
def test_slips_cost_a_few_symbols_and_hardly_ever_flip_one(issue, report, rate, least_read):
    copy = issue(report(400))
    symbols = copy.read(mistyped(copy.text, rate)).symbols
    assert symbols.read.mean() >= least_read
    assert np.count_nonzero(symbols.read & ((symbols.values > 0) != copy.codeword)) <= 2


def test_excerpts_are_read_in_any_order_among_other_text(issue, report):
    template = report()
    copy, other = issue(template), issue(report(20, seed=1)).text
    paragraphs = copy.text.split("\n\n")
    leak = paragraphs[15] + other + paragraphs[3] + paragraphs[9] + other
    read = copy.positions(leak)
    assert read <= {6 * paragraph + n for paragraph in (3, 9, 15) for n in range(6)}
    assert len(read) >= 15
    starts = [1] + [n + 2 for n, line in enumerate(template.splitlines()) if not line]
    lines = copy.read(leak).alignment["lines"]
    assert np.abs(np.subtract(lines, [[starts[n], starts[n + 1] - 2] for n in (3, 9, 15)])).max() <= 2


@pytest.mark.parametrize(
    ("slot", "wording"),
    [
        ("{big|large}", "huge"),
        ("{big|large}", "extraordinarily vast"),
        ("{big|large}", ""),
        ("{big|large}", "big large"),
        ("{big|large}", "{big|large}"),
        ("{very |}big", "so big"),
        ("{very |}big", "a big"),
        ("{very |}big", "{very |}big"),
        ("{very |}big", "{vary |}big"),
        ("{if|provided}", "of"),
        ("{all|all of}", "and"),
        ("colo{u|}r", "coloxr"),
        ("colo{u|}r", "colo{u|}r"),
        ("{cold|warm}", "corm"),
        ("{so |}{so |}{so |}big", "so big"),
    ],
)
def test_a_wording_that_is_not_clearly_one_alternative_is_erased(issue, slot, wording):
    assert issue(OPENING + slot + CLOSING).positions(OPENING + wording + CLOSING) == set()


@pytest.mark.parametrize("bit", [0, 1])
def test_a_slip_inside_an_alternative_is_forgiven(issue, bit):
    copy = issue(OPENING + "{something|a parcel}" + CLOSING, codeword=[bit])
    assert copy.positions(copy.text.replace("something", "somthing").replace("parcel", "pacrel")) == {0}


@pytest.mark.parametrize("slot", ["{very |}", "{big|very big}", "{big|big indeed}"])
@pytest.mark.parametrize("bit", [0, 1])
def test_no_cut_is_taken_for_a_shorter_alternative(issue, slot, bit):
    for template in (OPENING + slot + CLOSING, slot + CLOSING, OPENING + slot):
        copy = issue(template, codeword=[bit])
        at = template.index("{")
        cuts = range(max(0, at - 1), at + len(slot))
        leaks = [leak for cut in cuts for leak in (copy.text[:cut], copy.text[cut:]) if len(leak) > 60]
        values = {reading.symbols.values[0] for leak in leaks if (reading := copy.read(leak))}
        assert 0 in values
        assert 1 - 2 * bit not in values


def test_slots_at_the_ends_of_a_short_master_are_read(issue):
    copy = issue("{Big|Large} dogs {bark|howl}")
    assert copy.positions(copy.text) == {0, 1}


def test_a_text_of_nothing_but_adjacent_slots_is_read(issue, report):
    names = iter(dict.fromkeys(re.findall(r"[A-Z][a-z]{6,}", report(300))))
    copy = issue("".join(f"{{{next(names)} |{next(names)} }}" for _ in range(200)))
    assert set(range(54, 146)) <= copy.positions(" ".join(copy.text.split()[50:150])) <= set(range(50, 150))


@pytest.mark.parametrize(("size", "least"), [(3, 1), (4, 2), (5, 2), (8, 3)])
def test_more_alternatives_carry_more_symbols(issue, size, least):
    trees = ["oak", "elm", "pine", "birch", "maple", "spruce", "willow", "fir"]
    template = OPENING + "{" + "|".join(trees[:size]) + "}"
    words = itertools.product([0, 1], repeat=(size - 1).bit_length())
    copies = [issue(template + CLOSING, codeword=word) for word in words]
    assert len({copy.text for copy in copies}) == size
    assert min(len(copy.positions(copy.text)) for copy in copies) == least


def test_slots_beyond_the_longest_code_repeat_its_positions(issue, report):
    sixteen = "{" + "|".join("abcdefghijklmnop") + "}"
    copy = issue(sixteen * 2048 + "\n" + report(30))
    assert copy.parameters.code_length == 8192
    assert set(range(1, 30)) <= copy.positions(copy.text.split("\n", 1)[1]) <= set(range(30))


@pytest.mark.parametrize("times", [2, 5, 12])
def test_a_passage_that_the_master_repeats_is_read_only_beside_text_that_places_it(issue, report, times):
    copy = issue("".join(report(6, seed=n + 1) + "\f" + report(6) + "\f" for n in range(times)))
    parts = copy.text.split("\f")
    for leak in (parts[3], mistyped(parts[3], 0.01), parts[3] + parts[0][:3]):
        assert copy.positions(leak) == set()
        assert copy.read(leak).alignment == {"lines": [], "ambiguous_passages": True}
    assert set(range(13, 23)) <= copy.positions(parts[2] + parts[3])


def test_one_sentence_over_and_over_is_read_only_whole(issue):
    copy = issue("The {big|large} dog barks at the moon.\n" * 100)
    assert copy.positions(copy.text) == set(range(100))
    assert copy.positions(copy.text.split("\n", 1)[1]) == set()


def test_like_worded_clauses_are_not_taken_for_each_other(issue):
    copy = issue(CLAUSES)
    lines = copy.text.splitlines()
    read = copy.positions(" ".join(lines[120:150] + lines[10:40] + lines[41:70]))
    assert read <= {*range(120, 150), *range(10, 40), *range(41, 70)}
    assert len(read) >= 80


def test_a_repeated_leak_counts_once(issue, report):
    ana = issue(report(), seed=1)
    once, thrice = ana.read(ana.text).symbols, ana.read(ana.text * 3).symbols
    assert np.array_equal(once.values, thrice.values)
    assert np.array_equal(once.variances, thrice.variances)


def test_each_copy_in_a_mail_thread_is_read_alone(issue, report):
    ana, ben, cai = (issue(report(), seed=seed) for seed in (1, 2, 3))
    asides = [issue(report(3, seed=seed)).text for seed in range(1, 6)]
    interrupted = ben.text[:3000] + asides[0] + ben.text[3000:6000]
    quoted = [cai.text[4000:7000], textwrap.indent(interrupted, "> "), ana.text, ana.text[500:2000]]
    readings = ana.readings("".join(itertools.chain(*zip(quoted, asides[1:], strict=True))))
    assert len(readings) == 3
    for copy, least, reading in zip((ana, ben, cai), (118, 60, 30), readings, strict=True):
        symbols = reading.symbols
        assert symbols.read.sum() >= least
        assert np.array_equal(symbols.values[symbols.read] > 0, copy.codeword[symbols.read])


def test_the_lines_of_another_alignment_are_not_read(issue, report):
    copy = issue(report())
    excerpt = copy.text[3000:6000]
    excluding = [copy.read(excerpt).alignment]
    assert not copy.readings(excerpt, excluding)[0].symbols.read.any()
    [rest] = copy.readings(copy.text, excluding)
    inside = copy.positions(excerpt)
    assert set(range(min(inside) - 1, max(inside) + 2)).isdisjoint(np.flatnonzero(rest.symbols.read))
    assert rest.symbols.read.sum() >= 120 - len(inside) - 8


def test_the_template_itself_reads_as_nothing_even_where_it_repeats_with_other_slots(issue, report):
    template = report(30) + OPENING + "{big|large}" + CLOSING + report(30, 1) + OPENING + "big" + CLOSING
    assert issue(template).positions(template) == set()
    assert issue(template).positions(OPENING + "big" + CLOSING) == set()


def test_unrelated_text_is_not_found(issue, report):
    copy = issue(report(400))
    for leak in ("", " \n?!", "a", OPENING + CLOSING, issue(report(400, seed=1)).text):
        assert copy.read(leak) is None


def test_a_leak_that_is_not_utf8_is_refused(issue, report, tmp_path):
    copy = issue(report())
    (tmp_path / "leak").write_bytes(copy.text.encode("utf-16"))
    with pytest.raises(UnusableInputError, match="Save the text as UTF-8"):
        TextCarrier().read_file(tmp_path / "leak", copy.master, copy.parameters)


@pytest.mark.parametrize("keep", [1.0, 0.3])
def test_a_degraded_copy_keeps_about_its_share_of_the_symbols(issue, report, tmp_path, keep):
    copy = issue(report())
    TextCarrier().simulate_channel(copy.master.with_name("copy"), tmp_path / "degraded", keep)
    degraded = (tmp_path / "degraded").read_text("utf-8")
    assert "\u201c" in degraded
    assert len(copy.positions(degraded)) == pytest.approx(120 * keep, abs=5)
