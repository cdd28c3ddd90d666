PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint soak bench schemas

demo: $(INSTALLED)
	$(BIN)/auditor demo

test: lint
	.ci/system-packages
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(INSTALLED)
	$(BIN)/pytest -q -s -m soak

bench: $(INSTALLED)
	$(BIN)/python -m tests.benchmarks $(BENCH)

schemas: $(INSTALLED)
	for name in spec config report; do $(BIN)/auditor schema $$name > config/$$name.schema.json; done

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	$(BIN)/python -m compileall -q auditor
	touch $@
