PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
HEADERS := $(shell find idsd -name '*.pxd')
COMPILED := $(HEADERS) $(wildcard $(HEADERS:.pxd=.py))

.PHONY: fuzz bench build demo test test-packages test-containers dashboard lint clean

build: $(VENV)/built

$(VENV)/installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q idsd
	touch $@ $(VENV)/built

$(VENV)/built: $(COMPILED) | $(VENV)/installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

demo: build
	$(BIN)/idsd replay examples/demo.pcap.gz

test: build
	$(BIN)/pytest

# These two test the committed HEAD, and take minutes, since each installation compiles.
test-packages: build
	$(BIN)/pytest -m slow tests/deploy/test_packages.py

# Needs root and Debian 12.
test-containers: build
	apt-get update -qq
	apt-get install -qq --no-install-recommends --no-upgrade debootstrap git iproute2 nmap procps
	IDSD_NO_SKIPS=1 $(BIN)/pytest -m slow tests/deploy/test_systemd.py tests/deploy/test_image.py

dashboard: build
	$(BIN)/python config/grafana/dashboard.py > config/grafana/dashboards/idsd.json

bench: build
	$(BIN)/pip install --quiet 'nfstream>=6.6'
	$(BIN)/python -m benchmarks $(BENCH)

# Needs clang. For example: make fuzz FUZZ='--seconds 60 --target content'
fuzz: build
	$(BIN)/pip install --quiet 'atheris>=3'
	$(BIN)/python -m fuzz $(FUZZ)

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf $(VENV) build dist *.egg-info
	find idsd -name '*.so' -delete
