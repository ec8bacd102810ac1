"""Factorization: a column as its distinct values, and `codes` that hold each row's index among them."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forecast_cli.io import arrow

_TRIMMED_CHARACTERS = ' \t\r\n\0\xa0\u3000"'


def factorize_cells(cells: arrow.Cells) -> tuple[np.ndarray, pa.Array]:
    """Return the codes, and the distinct cells as trimmed text. A blank cell is the empty string."""
    encoded = arrow.to_array(cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode("encode"))
    empty_string = arrow.from_strings([""], empty_is_null=False)[0]
    distinct_texts = encoded.dictionary.cast(pa.string()).fill_null(empty_string)
    return arrow.to_numpy(encoded.indices), pc.utf8_trim(distinct_texts, _TRIMMED_CHARACTERS)


def get_distinct_texts(cells: arrow.Cells) -> pa.Array:
    """Return the distinct cells as trimmed text."""
    return factorize_cells(cells)[1]


def factorize_labels(cells: arrow.Cells, normalize: bool = True) -> tuple[np.ndarray, list[str]]:
    """Return the codes and the sorted labels, which are in Unicode form NFC if `normalize`."""
    codes, distinct_texts = factorize_cells(cells)
    labels = distinct_texts.to_pylist()
    if normalize:
        labels = [unicodedata.normalize("NFC", label) for label in labels]
    return compact_labels(codes, labels)


def compact_labels(codes: np.ndarray, labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Sort `labels` and drop unused and repeated ones. Return the new codes and labels."""
    used_labels = sorted({labels[code] for code in np.flatnonzero(np.bincount(codes)).tolist()})
    code_by_label = {label: code for code, label in enumerate(used_labels)}
    return np.array([code_by_label.get(label, 0) for label in labels], dtype=np.int32)[codes], used_labels


def factorize_rows(columns: Sequence[arrow.Cells], normalize: bool = True) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Return the codes and the distinct combinations of the labels in `columns`."""
    codes, first_labels = factorize_labels(columns[0], normalize)
    combinations: list[tuple[str, ...]] = [(label,) for label in first_labels]
    for cells in columns[1:]:
        column_codes, labels = factorize_labels(cells, normalize)
        codes, left_codes, right_codes = factorize_pairs(codes, column_codes, len(labels))
        combinations = [
            (*combinations[left], labels[right])
            for left, right in zip(left_codes.tolist(), right_codes.tolist(), strict=True)
        ]
    return codes, combinations


def factorize_pairs(
    left_codes: np.ndarray, right_codes: np.ndarray, right_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's index among the distinct pairs of codes, then the left and the right code of each pair.

    All `right_codes` must be less than `right_count`.
    """
    pairs = arrow.from_numpy(left_codes.astype(np.int64) * right_count + right_codes).dictionary_encode()
    return arrow.to_numpy(pairs.indices), *np.divmod(arrow.to_numpy(pairs.dictionary), right_count)
