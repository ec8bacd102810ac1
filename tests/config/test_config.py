"""YAML parsing, `extends`, overrides, and the locations in config errors."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecast_cli.config.durations import Duration, parse_duration
from forecast_cli.config.yaml_io import dump_yaml, parse_yaml
from forecast_cli.errors import InputError
from forecast_cli.workflows.config import Config, read_document

BASE_CONFIG = "dataset:\n  path: data.csv\nwindow:\n  horizon: 3\nmodel:\n  builder: gru\n  units: [8]\n"


def read_config(text, *overrides, path="my.yaml"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    return read_document(path, overrides).validate(Config)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1e-3", 0.001),
        ("no", "no"),
        ("on", "on"),
        ("010", "010"),
        ("1:30", "1:30"),
        ("2020-01-01", "2020-01-01"),
        ("'5'", "5"),
        ("1_000", 1000),
        ("True", True),
        ("~", None),
    ],
)
def test_parse_yaml_avoids_yaml_1_1_scalar_coercions(text, expected):
    assert parse_yaml(f"key: {text}", "x")[0] == {"key": expected}


def test_parse_yaml_accepts_no_break_spaces_as_indentation_and_keeps_them_in_values():
    assert parse_yaml("a:\n\xa0\xa0b:\xa0x\xa0y\xa0\n", "x")[0] == {"a": {"b": "x\xa0y"}}


def test_validate_accepts_quoted_numbers():
    config = read_config(BASE_CONFIG + "seed: '7'\ntrain: {patience: '10'}\nsplit: {validation: '0.25', test: '48'}\n")
    assert (config.seed, config.train.patience, config.split.validation, config.split.test) == (7, 10, 0.25, 48)


SCALARS = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats(allow_nan=False, allow_infinity=False)
STRINGS = st.text(st.characters(codec="utf-8"), max_size=8) | st.sampled_from(
    ["1e-3", "no", "null", "007", "1_000", ""]
)


@given(st.recursive(SCALARS | STRINGS, lambda items: st.lists(items) | st.dictionaries(STRINGS, items), max_leaves=12))
def test_dump_yaml_round_trips(value):
    assert parse_yaml(dump_yaml({"key": value}), "x")[0] == {"key": value}


@pytest.mark.parametrize(
    ("extra_lines", "message"),
    [
        ("train:\n  epocs: 3\n", r'my.yaml:9: train.epocs: unknown key. Did you mean "epochs"\?'),
        ("train:\n  epochs: many\n", r"my.yaml:9: train.epochs: expected a valid integer, got 'many'"),
        ("train:\n  epochs: true\n", "my.yaml:9: train.epochs"),
        ("train:\n  loss: hubber\n", r'my.yaml:9: .*Did you mean "huber"'),
        ("  dropout: 1.5\n", "my.yaml:8: model.dropout: expected less than 1"),
        ("  activation: [tanh, relu]\n", "my.yaml:8: model.activation: expected one value"),
        ("  units: [4]\n", 'my.yaml:8: "units" is already set on line 7'),
        ("split:\n  test: 1.5\n", "my.yaml:9: split.test: expected a fraction"),
        ("evaluate:\n  require: [skil > 0]\n", r'my.yaml:9: .*Did you mean "skill"'),
        ("evaluate:\n  intervals: [0.8]\n", "my.yaml:9: .*percentage"),
        ("train:\n\tepochs: 3\n", "my.yaml:9: YAML does not allow a tab"),
        ("train: {optimizer: {name: adam, beta_1: {module: os}}}", "my.yaml:8: .*expected a number"),
    ],
)
def test_config_error_names_file_and_line(extra_lines, message):
    with pytest.raises(InputError, match=message):
        read_config(BASE_CONFIG + extra_lines)


def test_validate_lists_errors_of_all_sections():
    with pytest.raises(InputError, match=r'(?s)my.yaml:4: window.horizon: "3m" could mean.*my.yaml:6: .*"gru"'):
        read_config(BASE_CONFIG.replace("gru", "gruu").replace("3", "3m"))


def test_column_names_may_look_like_booleans_or_numbers():
    config = read_config(BASE_CONFIG, "dataset.target=no", "dataset.past=[2020, on]")
    assert (config.dataset.target, config.dataset.past) == (["no"], ["2020", "on"])


def test_override_replaces_whole_value_and_is_named_in_errors():
    assert read_config(BASE_CONFIG, "model={builder: lstm}").model.units == [32]
    assert (
        read_config(BASE_CONFIG + "train: {optimizer: sgd}", "train.optimizer.momentum=0.9").train.optimizer.name
        == "sgd"
    )
    with pytest.raises(InputError, match=r"^--set train.epochs=0: train.epochs"):
        read_config(BASE_CONFIG, "train.epochs=0")


def test_override_rejects_list_index_out_of_range():
    with pytest.raises(InputError, match=r"model.units is a list of 1, and has no index 1"):
        read_config(BASE_CONFIG, "model.units.1=4")


def test_paths_resolve_relative_to_their_config_file(tmp_path):
    read_config(BASE_CONFIG, path="base/base.yaml")
    child = "extends: ../base/base.yaml\nmodel:\n  dropout: 0.5\n"
    config = read_config(child, path="derived/child.yaml")
    assert config.dataset.path == [tmp_path / "base/data.csv"]
    assert (config.name, config.model.units, config.model.dropout) == ("child", [8], 0.5)
    assert read_config(child, "dataset.path=here.csv", path="derived/child.yaml").dataset.path == [
        tmp_path / "here.csv"
    ]


def test_extends_drops_base_options_when_builder_changes():
    read_config(BASE_CONFIG, path="base.yaml")
    assert read_config("extends: base.yaml\nmodel: {builder: naive}").model.builder == "naive"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: my.yaml", "forms a cycle"),
        ("a: " + "[" * 40 + "]" * 40, "nested more than 32"),
        ("a: " + "[" * 5000, "nested more than 32"),
        ("a: &a [*a]", "nested more than 32"),
        ("k0: &k0 [1, 1]\n" + "".join(f"k{n}: &k{n} [*k{n - 1}, *k{n - 1}]\n" for n in range(1, 25)), "100,000 values"),
        ("#" * 300_000, "256 kB at most"),
        ("date,y\n2024-01-01,3\n", "forecast init"),
    ],
    ids=["extends cycle", "deep", "beyond recursion limit", "alias cycle", "alias expansion", "large", "data file"],
)
def test_read_rejects_cyclic_oversized_and_non_config_files(text, message):
    with pytest.raises(InputError, match=message):
        read_config(text)


def test_parse_duration_sums_terms_and_ignores_case():
    assert parse_duration("1h 30min") == Duration(5400, 0)
    assert parse_duration("2 Years") == Duration(0, 24)
