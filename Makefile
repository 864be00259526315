PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
HEADERS := $(shell find idsd -name '*.pxd')
COMPILED := $(HEADERS) $(wildcard $(HEADERS:.pxd=.py))
DEMO := build/demo
INSTALL := IDSD_COMPILE_LATER=1 $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: build dev demo test test-packages test-containers dashboard bench fuzz lint clean

build: $(VENV)/built

dev: build $(VENV)/dev-tools

$(VENV)/installed: pyproject.toml
	@echo "Installing idsd's libraries in $(VENV), which takes about a minute."
	@$(PYTHON) -m venv $(VENV)
	@$(INSTALL) --editable '.[compile]'
	@touch $@

$(VENV)/built: $(COMPILED) setup.py idsd/common/world/build.py | $(VENV)/installed
	@echo "Compiling the modules that changed. The first time takes a few minutes."
	@$(if $(filter setup.py,$?),rm -rf build/idsd build/build)
	@$(BIN)/python setup.py --quiet build_ext --inplace
	@$(BIN)/python -m compileall -q idsd
	@touch $@

$(VENV)/dev-tools: $(VENV)/installed
	@echo "Installing the development tools."
	@$(INSTALL) --editable '.[dev]'
	@touch $@

demo: build
	@rm -rf $(DEMO)
	$(BIN)/idsd replay examples --state $(DEMO)
	$(BIN)/idsd report --state $(DEMO) --out $(DEMO)/report.html
	@echo
	@echo "Open the report:  file://$(abspath $(DEMO))/report.html"
	@echo "Then the console: $(BIN)/idsd web --state $(DEMO)"

# One worker more than two cores, since the live tests spend most of their time waiting.
test: dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

# These two test the committed HEAD, and take minutes, since each installation compiles.
test-packages: dev
	$(BIN)/pytest -m slow tests/deploy/test_packages.py

# Needs root and Debian 12.
test-containers: dev
	apt-get update -qq
	apt-get install -qq --no-install-recommends --no-upgrade debootstrap git iproute2 nmap procps
	IDSD_NO_SKIPS=1 $(BIN)/pytest -m slow tests/deploy/test_systemd.py tests/deploy/test_image.py

dashboard: dev
	$(BIN)/python config/grafana/dashboard.py > config/grafana/dashboards/idsd.json

bench: dev
	$(BIN)/python -m benchmarks $(BENCH)

# Needs clang. For example: make fuzz FUZZ='--seconds 60 --target content'
fuzz: dev
	$(BIN)/pip install --quiet 'atheris>=3'
	$(BIN)/python -m fuzz $(FUZZ)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf $(VENV) build dist *.egg-info idsd/common/world/arrays
	find idsd -name '*.so' -delete
