PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test benchmark

demo: .venv/installed
	$(BIN)/sciopt demo

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# make benchmark DATA=folder; docs/benchmarks.md gives the folder's layout.
benchmark: .venv/installed-test
	$(BIN)/python benchmarks/quality.py $(DATA)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test]'
	touch $@
