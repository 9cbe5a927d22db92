PYTHON ?= python3
# The tests check gradients against this PyTorch, and run pictures on it.
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test lint docs manual ends benchmark

demo: .venv/installed
	$(BIN)/blindfit demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict --quiet

manual: .venv/installed-dev
	$(BIN)/python scripts/manual.py

ends: .venv/installed-dev
	$(BIN)/python scripts/ends/check.py $(ENDS_FLAGS)

benchmark: .venv/installed
	$(BIN)/python -m benchmarks $(if $(DATA),all $(DATA),compare)

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[text]"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]" "$(TORCH)"
	touch $@
