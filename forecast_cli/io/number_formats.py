"""Parses one formatted number: decimal and thousands separators, signs, currencies, units and multipliers."""

import math
import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from forecast_cli.io.multipliers import split_multiplier

MISSING_WORDS = frozenset(
    [
        *("", ".", "..", "...", "?", "-", "--", "–", "—"),
        *("#n/a", "<na>", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "missing"),
    ]
)
"""Lowercase cell contents that stand for a missing number."""
_VALUES_BY_WORD = {
    "true": 1.0,
    "false": 0.0,
    "inf": math.inf,
    "-inf": -math.inf,
    "infinity": math.inf,
    "-infinity": -math.inf,
}
_FORMATTED_NUMBER = re.compile(
    r"(?P<sign>[-+(]?)(?P<prefix>[A-Z]{0,2}[$€£¥₹₩] ?|[A-Z]{3} )?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)\.?\)? ?(?P<suffix>[^\d\s.,)?*:/-][^\s]{0,7})?",
    re.ASCII,
)
# Digits are grouped in threes or, in the Indian system, in twos before the last three.
_DIGITS_BY_DECIMAL_SEPARATOR = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}((,\d\d)*|([{thousands}' ]\d{{3}})*)[{thousands}' ]\d{{3}})"
        rf"([{decimal}]\d+)?([eE][-+]?\d+)?"
    )
    for decimal, thousands in ((".", ","), (",", "."))
}
_TO_FLOAT_LITERAL = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


class ParsedCell(NamedTuple):
    """A cell under both decimal separators, before its column decides between them."""

    point_value: float
    """The value if the decimal separator is a point; NaN if the cell is invalid then."""
    comma_value: float
    """The value if the decimal separator is a comma; NaN if the cell is invalid then."""
    unit: str = ""
    is_invalid: bool = False
    """Whether the cell is neither a number nor a word for a missing value."""
    multiplier: str = ""
    """A suffix such as `k`, not yet applied to the values."""
    is_spaced: bool = False
    """Whether a space precedes the multiplier."""


def parse_number_cell(text: str, missing_words: Collection[str] = ()) -> ParsedCell:
    """Parse `text`. `missing_words` are lowercase additions to `MISSING_WORDS`."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace("’", "'")
    lowercase_text = text.lower()
    if lowercase_text in MISSING_WORDS or lowercase_text in missing_words:
        return ParsedCell(math.nan, math.nan)
    if lowercase_text in _VALUES_BY_WORD:
        return ParsedCell(_VALUES_BY_WORD[lowercase_text], _VALUES_BY_WORD[lowercase_text])
    # Accounting exports write the minus sign last. After a decimal separator, as in 12.-, it means no cents.
    if text.endswith("-") and text[-2] not in "., " and text[0] not in "-+(":
        text = "-" + text[:-1]
    match = _FORMATTED_NUMBER.fullmatch(text)
    if not match:
        return ParsedCell(math.nan, math.nan, is_invalid=True)
    sign = -1 if match["sign"] in ("-", "(") or match["inner_sign"] else 1
    point_value = sign * _parse_digits(match["digits"], ".")
    comma_value = sign * _parse_digits(match["digits"], ",")
    multiplier, suffix_unit = split_multiplier(match["suffix"]) if match["suffix"] else ("", "")
    is_spaced = bool(multiplier) and text[match.start("suffix") - 1] == " "
    unit = ((match["prefix"] or "") + suffix_unit).strip()
    is_invalid = math.isnan(point_value) and math.isnan(comma_value)
    return ParsedCell(point_value, comma_value, unit, is_invalid, multiplier, is_spaced)


def _parse_digits(digits: str, decimal_separator: str) -> float:
    if not _DIGITS_BY_DECIMAL_SEPARATOR[decimal_separator].fullmatch(digits):
        return math.nan
    return float(digits.translate(_TO_FLOAT_LITERAL[decimal_separator]))
