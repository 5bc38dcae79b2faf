# Builds the engine, its test and its benchmark against the PyTorch that $(PYTHON) imports. It is
# the Makefile of the archive that `make engine-kit` writes, and needs only a C++20 compiler.
PYTHON ?= python3
TORCH := $(shell $(PYTHON) -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])')
ifeq ($(TORCH),)
$(error $(PYTHON) has no PyTorch; install it, or name another with PYTHON=)
endif
# pip keeps LibTorch in the package, and conda in the environment.
ENVIRONMENT := $(shell $(PYTHON) -c 'import sys; print(sys.prefix)')
ifeq ($(wildcard $(TORCH)/include/ATen),)
TORCH := $(ENVIRONMENT)
endif

CXXFLAGS := -std=c++20 -O2 -fno-math-errno -Wno-psabi -DNDEBUG -DFMT_HEADER_ONLY \
            -DAT_PER_OPERATOR_HEADERS -Isrc -Itests -isystem include -isystem $(TORCH)/include
# An old-style run path also serves LibTorch's CUDA half, which is loaded on demand.
LDLIBS := -L$(TORCH)/lib -Wl,--disable-new-dtags,-rpath,$(TORCH)/lib -ltorch_cpu -lc10 -ldl -pthread
# pip's NVIDIA libraries load some of the others by name, which `import torch` would have preloaded.
export LD_LIBRARY_PATH := $(shell echo $(wildcard $(TORCH)/../nvidia/*/lib) $(LD_LIBRARY_PATH) | tr ' ' :)
objects = $(patsubst %.cpp,%.o,$(shell find $(1) -name '*.cpp'))

.PHONY: all check test bench
all: paths_test step_time

# The benchmark waits for the test, so that it has the machine to itself.
check: test step_time
	$(MAKE) bench

test: paths_test
	./paths_test

bench: step_time
	$(PYTHON) bench/cuda.py step_time

paths_test: $(call objects,src tests)
	$(CXX) $^ $(LDLIBS) -o $@

step_time: $(call objects,src bench) tests/paths/sequential.o
	$(CXX) $^ $(LDLIBS) -o $@

src/engine/kernels/%.o src/engine/training/updater.o src/core/array.o: CXXFLAGS += -O3
src/engine/kernels/matrix_product.o: CXXFLAGS += --param=avoid-fma-max-bits=0
