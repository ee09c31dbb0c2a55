"""The report's fonts, and making any text safe to print in them."""

import re
import unicodedata
from functools import cache

import manimgx_fonts
import manimgx_fonts_cjk
import typst
from fontTools.ttLib import TTFont

MAIN_FAMILY = "Noto Sans"
HAN_FAMILY = "Noto Sans CJK SC"  # its four siblings hold the same characters, in other regions' forms
MOST_MARKS = 4  # on one letter; a taller stack would reach into the lines around it
SHAPERS = re.compile("[\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]")  # joiners and variation selectors
RIGHT_TO_LEFT = {"R", "AL", "AN"}
ISOLATE, END_ISOLATE = "\u2068", "\u2069"


@cache
def fonts() -> typst.Fonts:
    """Not the system's, so that a report looks the same wherever it is made."""
    folders = [*manimgx_fonts.__path__, *manimgx_fonts_cjk.__path__]
    return typst.Fonts(include_system_fonts=False, font_paths=folders)


@cache
def families() -> dict[str, typst.FontInfo]:
    """In the order in which a character is looked for."""
    found = {
        font.family: font
        for font in fonts().fonts()
        if font.path and font.style == "normal" and ("CJK" not in font.family or font.family == HAN_FAMILY)
    }
    return {name: found[name] for name in sorted(found, key=lambda name: (name != MAIN_FAMILY, name))}


def legible(text: str) -> str:
    """Replace what would not print by its code point, and isolate right-to-left text from its line."""
    if text.isascii() and text.isprintable():
        return text
    shown, cluster = [], ""
    for character in text:
        is_mark = unicodedata.category(character).startswith("M")
        if SHAPERS.match(character) and not cluster.isascii():
            shown.append(character)
        elif _prints(joined := cluster + character if is_mark else character) and (cluster or not is_mark):
            shown.append(character)
            cluster = joined
        else:
            shown.append(f"[U+{ord(character):04X}]")
            cluster = ""
    if any(unicodedata.bidirectional(character) in RIGHT_TO_LEFT for character in text):
        shown = [ISOLATE, *shown, END_ISOLATE]
    return "".join(shown)


def _prints(cluster: str) -> bool:
    """Whether one font has a letter and all the marks on it."""
    newest = cluster[-1]
    is_visible = unicodedata.category(newest) == "Zs" or (newest.isprintable() and not SHAPERS.match(newest))
    return (
        is_visible
        and len(cluster) <= 1 + MOST_MARKS
        and any(_repertoire(family).issuperset(map(ord, cluster)) for family in families())
    )


@cache
def _repertoire(family: str) -> frozenset[int]:
    font = families()[family]
    with TTFont(font.path, fontNumber=font.index, lazy=True) as opened:
        # Glyphs' names are of no use here, and reading them takes seconds in a font for Chinese.
        opened.setGlyphOrder([str(number) for number in range(opened["maxp"].numGlyphs)])
        return frozenset(opened.getBestCmap())
