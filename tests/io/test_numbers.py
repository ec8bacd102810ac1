"""Number formats: separators, currencies, units and multipliers."""

import pytest

from tests.data.support import get_column_values, get_load_error, load_content, make_daily_lines


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["12,34,567", "1"], [1234567, 1]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$5.50", "-$2", "($3)"], [5.5, -2, -3]),
        (["1.5-", "2", "1,200.5-", "3-"], [-1.5, 2, -1200.5, -3]),
        (["5 kg-", "6 kg-", "7 kg"], [-5, -6, 7]),
        (["12 %", "7%"], [12, 7]),
        (["−1e3", "１２"], [-1000, 12]),
        (["1.2k", "950", "1.1k"], [1200, 950, 1100]),
        (["950", "980", "990", "1.1K"], [950, 980, 990, 1100]),
        (["1,2k", "3 M", "(2B)"], [1200, 3e6, -2e9]),
        (["1.2M", "3.4M"], [1.2e6, 3.4e6]),
        (["950k", "1.2m", "1.1bn"], [950e3, 1.2e6, 1.1e9]),
        (["$1.2m", "$950", "-$3m"], [1.2e6, 950, -3e6]),
        (["1,5 Mio.", "2 million"], [1.5e6, 2e6]),
        (["12 k€", "900 €"], [12e3, 900]),
        (["12 m", "0", "7.5 m"], [12, 0, 7.5]),
        (["293 K", "294 K"], [293, 294]),
        (["5kg", "6kg"], [5, 6]),
        (["TRUE", "false"], [1, 0]),
        (["1", "NA", ".", "?", "n/a", "#N/A", "inf", "-Infinity", "2"], [1, *[None] * 7, 2]),
    ],
)
def test_load_parses_number_formats(cells, values):
    assert get_column_values(load_content([line.replace(",", ";", 1) for line in make_daily_lines(cells)])) == values


@pytest.mark.parametrize("cells", [["1.2m", "950"], ["1.2m", "3.4m"], ["293K", "294K"], ["1.2 m", "950"], ["2b", "3b"]])
def test_load_rejects_ambiguous_suffix(cells):
    assert f'"{cells[0]}" (line 2) could be a multiplier or a unit' in get_load_error(make_daily_lines(cells))


def test_load_does_not_apply_multipliers_to_labels():
    labels = ["1A", "1B", "2B", "3B", "4B", "1C", "2A", "2C"]
    dataset = load_content(make_daily_lines([f"1,{label}" for label in labels], "date,y,x"), target="y", past="x")
    assert len(dataset.columns[1].categories) == 8


def test_ambiguous_decimal_separator_requires_decimal_key():
    lines = ["date;y", "2024-01-01;1.234", "2024-01-02;2.500"]
    assert "dataset.decimal" in get_load_error(lines)
    assert get_column_values(load_content(lines, decimal=",")) == [1234, 2500]
    assert get_column_values(load_content(lines, decimal=".")) == [1.234, 2.5]
    assert get_column_values(load_content(["date;y;x", *(f"{line};0,5" for line in lines[1:])], target="y")) == [
        1234,
        2500,
    ]
