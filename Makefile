PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin

.PHONY: install demo test lint generated experiments accuracy speed resilience peers

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	$(BIN)/python -m compileall -q forecast_cli
	touch $@

demo: install
	$(BIN)/forecast train configs/seattle_week.yaml

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: install
	$(BIN)/forecast schema > configs/schema.json
	$(BIN)/forecast schema --markdown > docs/config-reference.md

# The measured tables of the docs. These need FORECAST_REAL_DATA; see docs/benchmarks.md.
experiments accuracy resilience: install
	$(BIN)/python -m benchmarks.$@

speed: install peers
	for part in steps processes race commands; do $(BIN)/python -m benchmarks.$$part || exit; done

peers: .venv-peers/installed

.venv-peers/installed:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet torch==2.13.0 neuralforecast "darts[torch]"
	touch $@
