PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
HEADERS := $(shell find idsd -name '*.pxd')
COMPILED := $(HEADERS) $(wildcard $(HEADERS:.pxd=.py))

.PHONY: build demo test lint clean

build: $(VENV)/built

$(VENV)/installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/built

$(VENV)/built: $(COMPILED) | $(VENV)/installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

demo: build
	$(BIN)/idsd replay examples/demo.pcap.gz

test: build
	$(BIN)/pytest

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf $(VENV) build dist *.egg-info
	find idsd -name '*.so' -delete
