PYTHON ?= python3
TESTS = not slow
INSTALL = .venv/bin/python -m pip install --constraint constraints.txt --editable
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test test-all

run: .venv/installed
	.venv/bin/dvc repro

test: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m '$(TESTS)'

test-all: TESTS =
test-all: test

.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	touch $@
