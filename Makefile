PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# One thread a process: torch's idle threads spin, and would starve the other process.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=worksteal

.PHONY: demo test test-all test-ray lint bench

demo: $(VENV)/.core
	rm -rf build/demo
	$(BIN)/dwenv tournament --out build/demo
	$(BIN)/dwenv replay build/demo

test: $(VENV)/.with-test-core
	$(PYTEST) -m 'not slow and not ray' --ignore-glob='*/neural' --ignore-glob='*/browser' --ignore=tests/examples

test-all: $(VENV)/.with-test
	$(PYTEST)

test-ray: $(VENV)/.with-test-ray
	$(RAY_WRAPPER) $(BIN)/pytest -m ray

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.with-bench
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@
