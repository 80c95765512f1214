PYTHON ?= python3
BIN := .venv/bin
SPLICED ?= data/spliced
DATA ?= ../shared/data

.PHONY: help demo test lint reproduce bench starter

help:
	@echo "make demo                 install, then run the main job on a synthetic corpus"
	@echo "make test                 install, then lint, check types and run the tests"
	@echo "make reproduce SVC=path   run the papers' experiments; ONLY='forest svm' picks some"
	@echo "make bench                time every stage beside its peers; ONLY='extraction forest' picks some"
	@echo "                          DATA=path names the public sounds, without which the corpus is synthesised"
	@echo "                          CALLS=path names the real calls, without which their parts are skipped"
	@echo "make starter DATA=path    rebuild the starter detector"

demo: .venv/.installed
	$(BIN)/vocevt examples
	$(BIN)/vocevt run configs/demo.yaml --force

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

reproduce: .venv/.installed-neural
	@test -n "$$SVC" || { echo "Name the corpus: make reproduce SVC=path"; exit 2; }
	$(BIN)/python -m scripts.reproduce "$$SVC" $(ONLY)

bench: .venv/.installed-peers
	DATA="$(DATA)" $(BIN)/python -m scripts.bench "$(SPLICED)" runs/bench $(ONLY)

starter: .venv/.installed
	$(BIN)/python scripts/build_starter.py "$(DATA)"

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-neural: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[neural]"
	@touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[neural,cluster]" --group $*
	@touch $@
