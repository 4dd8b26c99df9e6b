PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint setup bench growth

run: .venv/run.installed
	$(BIN)/python -m lmcompare run $(ARGS)

# Hundreds of workers import the package, so it is compiled first.
test: .venv/dev.installed
	$(BIN)/python -m compileall -q lmcompare
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/dev.installed

bench: .venv/run.installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

growth: .venv/run.installed
	$(BIN)/python -m benchmarks.growth

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/run.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[$*]'
	touch $@ .venv/run.installed
