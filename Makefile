PYTHON ?= python3
VENV ?= .venv
FRAMEWORKS_VENV ?= .venv-frameworks
TORCH ?=
FILTER ?=

BIN := $(abspath $(VENV))/bin
SOURCES := setup.py pyproject.toml $(shell find building csrc -type f ! -name '*.pyc')
NATIVE = $(shell find csrc examples soak tests -name '*.h' -o -name '*.cpp' -o -name '*.cu')
WITH_VENV := PATH="$(BIN):$$PATH"

.PHONY: demo build test test-frameworks lint format bench soak gpu-check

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

# Offline, with $(PYTHON)'s own torch and test packages. Every step runs even if one fails.
gpu-check: export PYTHONPATH := $(CURDIR)
gpu-check:
	$(PYTHON) -c 'import torch; assert torch.cuda.is_available(), "no GPU is visible"'
	$(PYTHON) setup.py --quiet build_ext --inplace
	$(PYTHON) -m torchrand
	failed=0; \
	timeout 190 $(PYTHON) -m pytest -q -n auto --maxprocesses 8 -m cuda || failed=1; \
	PYTORCH_NO_CUDA_MEMORY_CACHING=1 timeout 110 compute-sanitizer --error-exitcode 1 \
		--kernel-name kns=torchrand $(PYTHON) -m pytest -q -m 'cuda and sanitize' || failed=1; \
	timeout 100 $(PYTHON) benchmarks/run.py '^(?!surface)' --device cuda --threads 0 --skip jax \
		--json build/bench/cuda.json || failed=1; \
	exit $$failed
