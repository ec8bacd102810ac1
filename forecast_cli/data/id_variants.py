"""Merges series ids that differ only in letter case, Unicode form or a trailing period."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.errors import format_list
from forecast_cli.io.factorization import compact_labels
from forecast_cli.io.formatting import quote_text
from forecast_cli.timeline.parsed_timestamps import ParsedTimestamps

_TRAILING_PERIOD = re.compile(r"\.(?=/|$)")
"""Matches at the end of each component of an id that joins several columns with `/`."""


def merge_id_variants(
    series: np.ndarray, ids: list[str], times: ParsedTimestamps, known_ids: Sequence[str], diagnostics: Diagnostics
) -> tuple[np.ndarray, list[str]]:
    """Merge the variants of each id into one series, unless two of them share a time.

    `series` holds each row's index into `ids`; the result is a new such pair. A merged series takes its most frequent
    variant, or the one in `known_ids`, the ids of a trained run. Ids that the run distinguishes are not merged.
    """
    new_ids = [unicodedata.normalize("NFC", series_id) for series_id in ids]
    known_id_set = set(known_ids)
    groups = _group_variants(ids)
    if len(groups) == len(ids) and (not known_id_set or known_id_set.issuperset(new_ids)):
        return (series, ids) if new_ids == ids else compact_labels(series, new_ids)
    known_groups = _group_variants(known_ids)
    variant_groups = [group for group in groups.values() if len(group) > 1]
    is_overlapping = _mark_overlapping_ids(series, variant_groups, len(ids), times)
    row_counts = np.bincount(series)
    merge_descriptions = []
    for key, group in groups.items():
        known_variants = [known_ids[index] for index in known_groups.get(key, ())]
        variants = {new_ids[index] for index in group}
        if is_overlapping[group].any() or (len(known_variants) > 1 and len(variants & known_id_set) != 1):
            if len(variants) < len(group):  # Some differ only in Unicode form, so they must keep it.
                for index in group:
                    new_ids[index] = ids[index]
            continue
        most_frequent_id = new_ids[max(group, key=lambda index: row_counts[index])]
        merged_id = next(iter(variants & known_id_set or known_variants), most_frequent_id)
        if len(group) > 1 or merged_id != most_frequent_id:
            replaced_ids = " and ".join(quote_text(ids[index]) for index in group if ids[index] != merged_id)
            merge_descriptions.append(f"{replaced_ids} as {quote_text(merged_id)}")
        for index in group:
            new_ids[index] = merged_id
    if merge_descriptions:
        diagnostics.add_warning(
            f"Read series {format_list(merge_descriptions)}, since the ids differ only in letter case, Unicode form or "
            "a trailing period, and share no time."
        )
    return compact_labels(series, new_ids)


def _group_variants(ids: Iterable[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, series_id in enumerate(ids):
        groups[_TRAILING_PERIOD.sub("", unicodedata.normalize("NFKC", series_id).casefold())].append(index)
    return groups


def _mark_overlapping_ids(
    series: np.ndarray, groups: list[list[int]], id_count: int, times: ParsedTimestamps
) -> np.ndarray:
    """Return whether each id has a row at the same time as a later row of another id in its group."""
    group_indices = np.full(id_count, -1)
    for group_index, group in enumerate(groups):
        group_indices[group] = group_index
    rows = np.flatnonzero(group_indices[series] >= 0)
    utc_times = times.utc_times[times.codes[rows]]
    order = np.lexsort((utc_times, group_indices[series[rows]]))
    series, utc_times = series[rows[order]], utc_times[order]
    is_collision = (np.diff(group_indices[series]) == 0) & (np.diff(utc_times) == 0) & (np.diff(series) != 0)
    return np.bincount(series[:-1][is_collision], minlength=id_count) > 0
