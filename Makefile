PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test test-slow test-bounds test-sklearn-extra lint bench gallery reference

demo: .venv/installed
	$(BIN)/paronym demo

test: .venv/installed-test
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not (slow or browser or bounds_check or sklearn_extra)"

test-slow: .venv/installed-test
	$(BIN)/pytest -q -n 2 --dist worksteal -m "(slow or browser or bounds_check) and not sklearn_extra"

# numba checks no array index unless asked, so a kernel's mistake could pass unseen. Compiling takes most of the time.
test-bounds: .venv/installed-test
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 $(BIN)/pytest -q -p no:cacheprovider -m bounds_check

# scikit-learn-extra does not load with the latest scikit-learn, so it has an environment of its own.
test-sklearn-extra: .venv/sklearn-extra/installed
	.venv/sklearn-extra/bin/pytest -q -p no:cacheprovider -m sklearn_extra tests/cluster/test_sklearn_extra_engine.py

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is the directory that docs/benchmarks.md describes. SUITES picks some of the tables.
bench: .venv/installed-bench .venv/peers/sequenzo/installed .venv/peers/string_grouper/installed
	$(BIN)/python benchmarks/run.py $(DATA) $(SUITES)

# These peers have no Python 3.15 build. A failed install is ignored: the tables then say that the peer could not run.
.venv/peers/%/installed: benchmarks/peers/%.txt
	-python3.14 -m venv --clear $(@D) && $(@D)/bin/python -m pip install -q -r $< && touch $@

gallery: .venv/installed
	$(BIN)/python docs/gallery.py

reference: .venv/installed-docs
	$(BIN)/sphinx-build -q -E -W -b markdown docs/reference .venv/reference
	cp .venv/reference/index.md docs/reference.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/sklearn-extra/installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q -e ".[sklearn-extra]" pytest hypothesis
	touch $@

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
