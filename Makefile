# Each target sets up what it needs in .venv. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
# uv, itself installed with pip, installs in seconds what takes pip minutes.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt --editable

.PHONY: demo test test-all lint bench

demo: .venv/.local
	$(BIN)/threadview demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

# Needs what .ci/run installs: PostgreSQL, Ollama and Chromium. Downloads a 135M model.
test-all: test
	$(BIN)/pytest -q -m "model or service or slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks --data "$(or $(DATA),$(error Name the folder with the data sets: make bench DATA=DIR))" $(ONLY)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "threadview needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) ".[$*]"
	@touch $@
