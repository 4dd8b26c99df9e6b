# Shorthands for launch.py, which does the work.
PYTHON ?= python3

.PHONY: run test lint docs setup bench growth

run test lint docs:
	$(PYTHON) launch.py $@ $(ARGS)

setup:
	$(PYTHON) launch.py setup dev

bench:
	$(PYTHON) launch.py setup
	.venv/bin/python -m benchmarks.speed $(ARGS)

growth:
	$(PYTHON) launch.py setup
	.venv/bin/python -m benchmarks.growth
