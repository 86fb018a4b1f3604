# Exports a model, builds a C++ program against the installed torch, and runs the model with it.
PYTHON ?= python
TORCH_FOLDER := $(shell $(PYTHON) -c 'import torch; print(torch.__path__[0])')
LIBRARY = $(shell $(PYTHON) -c 'import torchrand; print(torchrand.library_path())')

.PHONY: run
run: loader
	@$(PYTHON) export.py
	@./loader "$(LIBRARY)" $(MODEL)

%: %.cpp
	$(CXX) -std=c++20 $< -o $@ -isystem $(TORCH_FOLDER)/include -L$(TORCH_FOLDER)/lib -Wl,-rpath,$(TORCH_FOLDER)/lib -Wl,--no-as-needed -ltorch -ltorch_cpu -lc10 -ldl
