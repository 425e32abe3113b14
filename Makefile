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
	$(BIN)/dwenv evaluate sample --agent embedding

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

# Not the interpreter itself: a venv that failed halfway has one, and no pip.
$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	touch $@

$(VENV)/.core: pyproject.toml | $(VENV)/.created
	$(PIP) --editable .
	touch $@

$(VENV)/.with-%: pyproject.toml constraints.txt | $(VENV)/.created
	$(PIP) --editable '.[$*]'
	touch $@
