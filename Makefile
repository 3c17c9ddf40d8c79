PYTHON ?= python3
BIN := .venv/bin
DEMO := runs/demo

.PHONY: demo test lint

demo: .venv/.product
	$(BIN)/python examples/generated_catalogues.py $(DEMO)
	$(BIN)/mtflows train --config configs/demo.toml
	$(BIN)/mtflows translate --model $(DEMO)/en-de --file $(DEMO)/new.po --to $(DEMO)/new.de.po
	cat $(DEMO)/new.de.po

test: .venv/.test
	$(BIN)/python -m pytest -q -n 2 --dist loadfile $(TESTS)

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
