PYTHON ?= python3
BIN := .venv/bin
SCRIPTS := .ci/run $(wildcard local/*.sh recipes/*/*.sh)

.PHONY: setup test lint demo
.NOTPARALLEL:

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo "Python 3.11 or later is needed, and $(PYTHON) is not that:" \
	    "name one, as in make setup PYTHON=python3.12" >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check \
	  --constraint constraints.txt --editable '.[demo,plots,test]'
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/shellcheck --external-sources $(SCRIPTS)

test: lint
	$(BIN)/pytest

demo: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" recipes/demo/run.sh
