PYTHON ?= python3
BIN := .venv/bin
DEMO := runs/demo
# Tests sync thousands of small files, which is free in memory. They use it if it has 4 GB to spare.
IN_MEMORY := $(shell df -Pk /dev/shm 2> /dev/null | awk 'NR == 2 && $$4 > 4e6 {print $$6}')
PYTEST := PYTEST_DEBUG_TEMPROOT=$(IN_MEMORY) $(BIN)/python -m pytest -q -n 2 --dist loadfile \
	--no-loadscope-reorder -o tmp_path_retention_count=1

.PHONY: demo test test-bounds lint stubs

demo: .venv/.product
	$(BIN)/python examples/generated_project.py $(DEMO)/app
	$(BIN)/mtflows localize --config configs/demo.toml
	$(BIN)/mtflows export $(DEMO)/localized | cut -f 1,3,4,6

test: .venv/.test
	$(BIN)/python -m compileall -q flows mtcore mtflows storage tests
	$(PYTEST) $(TESTS)

# An index outside an array is an error here. These tests call the kernels most directly.
KERNEL_TESTS := storage/test_jit.py storage/test_keys.py storage/test_table.py \
	mtcore/search/test_search.py mtcore/search/test_features.py \
	mtcore/models/align/test_posteriors.py mtcore/models/bilingual mtcore/models/classes \
	mtcore/models/count mtcore/models/lm/test_estimation.py mtcore/models/lm/test_packed.py \
	mtcore/models/phrases/test_building.py mtcore/models/phrases/test_packed.py \
	mtcore/toolkit/parse/test_parser.py mtcore/toolkit/sort mtcore/training/tuning

test-bounds: .venv/.test
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 $(BIN)/python -m pytest -q -p no:cacheprovider \
		$(addprefix tests/,$(KERNEL_TESTS))

stubs: .venv/.product
	$(BIN)/python -m mtflows.signatures

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ .venv/.product

.venv/.lint: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@ .venv/.test .venv/.product
