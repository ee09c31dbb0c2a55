import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.text.carrier.reader import MOST_MASTER_BYTES
from dyetrace.text.common.template import MOST_SLOTS, parse
from dyetrace.text.plugin import TextCarrier


@pytest.mark.parametrize(
    ("template", "copies"),
    [
        ("a {very |}big", {"a very big", "a big"}),
        ("colo{u|}r", {"colour", "color"}),
        ("{a|b}{c|d}", {"ac", "ad", "bc", "bd"}),
        ("\ufeff{a|b} \r\n\tz\r", {"\ufeffa \r\n\tz\r", "\ufeffb \r\n\tz\r"}),
        (r"\{x\} | \\host\n {a\|b|c}", {r"{x} | \\host\n a|b", r"{x} | \\host\n c"}),
        (r"C:\\{a|b}", {r"C:\a", r"C:\b"}),
        ("{one\nline|two}", {"one\nline", "two"}),
        ("{a|b|c}", {"a", "b", "c"}),
    ],
)
def test_copies_differ_in_their_alternatives_and_in_no_other_byte(issue, template, copies):
    words = itertools.product([0, 1], repeat=issue(template).parameters.code_length)
    assert {issue(template, codeword=word).text for word in words} == copies


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.text("\\{|}a\n"))
def test_any_text_can_be_escaped(text):
    escaped = re.sub(r"(\\*)([{|}])", r"\1\1\\\2", text)
    assert parse("{x|y}" + escaped).fill([1]) == "y" + text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("{big|large", "not closed before the text ends"),
        ("{big|large\n{a|b}", "not closed before the { on line 4"),
        ("{big|{very|so} large}", "do not nest"),
        ("big|large}", "closes nothing"),
        ("{big}", "only one alternative"),
        ("{}", "only one alternative"),
        ("{big|large|big}", "same alternative twice"),
        ("{Big|big}", "differ only in case"),
        ("{e-mail|email}", "differ only in case"),
        ("{,|}", "differ only in case"),
        ("{" + "|".join("abcdefghijklmnopq") + "}", "at most 16"),
        ("{a|" + "b" * 1001 + "}", "more than 1,000 characters"),
    ],
)
def test_a_malformed_template_is_refused_with_its_line(fault, cause, line_end):
    with pytest.raises(UnusableInputError, match=f"^Line 3: .*{re.escape(cause)}"):
        parse(f"{{a|\nb}}\nthen {fault} end".replace("\n", line_end))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no alternatives"),
        (b"Plain | prose.", "no alternatives"),
        (b"A stray \0 in prose" + b" and more" * 20, "no alternatives"),
        ("{a|b}\ncaf\xe9".encode("latin-1"), "Line 2 is not UTF-8"),
        ("{a|b}".encode("utf-16"), "Line 1 is not UTF-8"),
    ],
)
def test_text_that_cannot_serve_is_recognised_and_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "master").write_bytes(content)
    assert TextCarrier().recognises(tmp_path / "master")
    with pytest.raises(UnusableInputError, match=cause):
        TextCarrier().survey(tmp_path / "master")


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0", b"%PDF-1.7\n{a|b}", b"PK\x03\x04"])
def test_binary_files_are_not_recognised(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert not TextCarrier().recognises(tmp_path / "file")


@pytest.mark.parametrize(("part", "count"), [("x", MOST_MASTER_BYTES + 1), ("{a|}", MOST_SLOTS + 1)])
def test_a_master_beyond_the_limits_is_refused(issue, part, count):
    with pytest.raises(TooLargeError, match="in parts"):
        issue(part * count)


def test_the_key_decides_which_alternative_means_one(issue):
    texts = [issue("{a|b}" * 200, codeword=np.ones(200), key=key).text for key in (b"one", b"two")]
    assert 70 < texts[0].count("a") < 130
    assert 70 < sum(a != b for a, b in zip(*texts, strict=True)) < 130


def test_copies_of_format_version_0_never_change(issue):
    copy = issue("{a|b}{c|d|e}{f|g|h|i}{j|k|l|m|n}" * 3, codeword=[int(bit) for bit in f"{0xB4E96D:b}"])
    assert copy.text == "acflbdgjacij"


def test_a_synthetic_template_has_the_code_length_asked_for(issue, report):
    assert issue(report(slots=37)).parameters.code_length == 37
    assert report(seed=1) == report(seed=1) != report(seed=2)
