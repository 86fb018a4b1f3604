# Exports the model, builds the C++ loader against the installed torch, and runs it.
PYTHON ?= python
TORCH_FOLDER := $(shell $(PYTHON) -c 'import torch; print(torch.__path__[0])')

.PHONY: run
run: loader
	@$(PYTHON) export.py
	@./loader "$$($(PYTHON) -c 'import torchrand; print(torchrand.library_path())')" model.pt

loader: loader.cpp
	$(CXX) -std=c++20 $< -o $@ -isystem $(TORCH_FOLDER)/include -L$(TORCH_FOLDER)/lib -Wl,-rpath,$(TORCH_FOLDER)/lib -ltorch_cpu -lc10 -ldl
