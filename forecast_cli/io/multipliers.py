"""Suffixes that scale a number, as in 1.2k and $3M. An ambiguous letter is resolved from the whole column."""

import re
from collections.abc import Collection
from decimal import Decimal

_WORDS_BY_EXPONENT = {
    3: ("thousand", "tsd"),
    6: ("million", "millions", "mn", "mln", "mio"),
    9: ("billion", "billions", "bn", "bln", "mrd"),
    12: ("trillion", "tn"),
}
_WORD_EXPONENTS = {word: exponent for exponent, words in _WORDS_BY_EXPONENT.items() for word in words}
_LETTER_EXPONENTS = {"k": 3, "K": 3, "m": 6, "M": 6, "b": 9, "B": 9, "T": 12}
_AMBIGUOUS_LETTERS = frozenset("KmbBT")
"""These also stand for kelvin, metres or minutes, bits, bytes and tonnes."""
_SUFFIX = re.compile(r"([A-Za-z]+)([$€£¥₹₩]?)[.)]?")


def split_multiplier(suffix: str) -> tuple[str, str]:
    """Split `suffix` into a multiplier, which may be empty, and the remainder: `k€` gives `k` and `€`."""
    match = _SUFFIX.fullmatch(suffix)
    return (match[1], match[2]) if match and _get_exponent(match[1]) else ("", suffix)


def resolve_exponents(
    multipliers: Collection[str], has_currency: bool, has_bare_numbers: bool, is_spaced: bool
) -> dict[str, int | None]:
    """Return the power of ten of each of a column's `multipliers`: None if it is ambiguous, no entry for a unit.

    `has_bare_numbers`: some nonzero cell has no suffix. `is_spaced`: a space precedes every suffix.
    """
    exponents = {multiplier: _get_exponent(multiplier) for multiplier in multipliers}
    if has_currency or len(set(exponents.values())) > 1 or not _AMBIGUOUS_LETTERS.issuperset(multipliers):
        return exponents
    if is_spaced and not has_bare_numbers:
        return {}
    is_certain = "B" in multipliers or ("K" in multipliers and has_bare_numbers)
    return exponents if is_certain else dict.fromkeys(multipliers)


def apply_exponent(value: float, exponent: int) -> float:
    """Multiply by `10 ** exponent` in decimal arithmetic, since 1.1 * 1000 is not 1100 in floats."""
    return float(Decimal(repr(value)).scaleb(exponent))


def _get_exponent(multiplier: str) -> int | None:
    # mN and MN are units of force, not "mn" for million.
    is_word = multiplier.islower() or multiplier.istitle() or len(multiplier) > 2 or multiplier == "BN"
    return _LETTER_EXPONENTS.get(multiplier) or (_WORD_EXPONENTS.get(multiplier.lower()) if is_word else None)
