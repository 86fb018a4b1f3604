PYTHON ?= python3
VENV ?= .venv
FRAMEWORKS_VENV ?= .venv-frameworks
TORCH ?=
FILTER ?=
STAGES ?=
RESULTS ?= build/gpu-check

BIN := $(abspath $(VENV))/bin
SOURCES := setup.py pyproject.toml $(shell find building csrc -type f ! -name '*.pyc')
NATIVE = $(shell find csrc examples soak tests -name '*.h' -o -name '*.cpp' -o -name '*.cu')
WITH_VENV := PATH="$(BIN):$$PATH"

.PHONY: demo build test test-frameworks lint format bench soak cuda-floors gpu-check

demo: build
	$(BIN)/python -m torchrand
	$(BIN)/python benchmarks/demo.py

build: $(VENV)/.built

$(VENV)/.installed: requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(if $(TORCH),'$(TORCH)',-r requirements-newest.txt) -r requirements-dev.txt
	touch $@

$(VENV)/.built: $(VENV)/.installed $(SOURCES)
	@echo "Compiling; the first time takes a few minutes."
	$(WITH_VENV) pip install --quiet --no-build-isolation --no-deps --editable .
	touch $@

test: build
	$(WITH_VENV) pytest -n auto --maxprocesses 8

# The whole suite and tests/frameworks, against an installed copy and the torch that those support.
test-frameworks: export PATH := $(abspath $(FRAMEWORKS_VENV))/bin:$(PATH)
test-frameworks:
	test -d $(FRAMEWORKS_VENV) || $(PYTHON) -m venv $(FRAMEWORKS_VENV)
	pip install --quiet -r requirements-frameworks.txt -r requirements-dev.txt
	pip install --quiet --no-build-isolation --no-deps --force-reinstall .
	cd tests && pytest -n auto --maxprocesses 8 --frameworks

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)

format: $(VENV)/.installed
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE)

bench: build
	$(WITH_VENV) python benchmarks/run.py '$(FILTER)' --json build/bench/one-thread.json
	$(WITH_VENV) python benchmarks/run.py '$(FILTER)' --threads 0 --json build/bench/all-threads.json
	$(WITH_VENV) python benchmarks/run.py '$(FILTER)' --device cuda --json build/bench/cuda.json

soak: build
	$(WITH_VENV) python soak/run.py $(FILTER)

cuda-floors: build
	$(BIN)/python -m gpu.floors torchrand/libtorchrand.so

# Offline, with $(PYTHON)'s own torch and test packages.
gpu-check:
	$(PYTHON) -m gpu.check $(STAGES) --results '$(RESULTS)'
