# Every target makes the environment that it needs; see scripts/environment.sh.
PRESET ?= release
BUILD_DIR := $(if $(filter release,$(PRESET)),build,build-$(PRESET))
IN_ENV := scripts/in-environment.sh

.PHONY: build configure demo test sanitize lint format docs oracles bench clean

build: configure
	$(IN_ENV) build cmake --build --preset $(PRESET) --target deepassay

# What CMake found in another environment must be forgotten.
configure:
	@demo_data=$$(scripts/environment.sh demo-data --no-deps) && \
	  environment=$$(scripts/environment.sh build) && \
	  fresh=$$(grep -qsF "$$environment" $(BUILD_DIR)/CMakeCache.txt || echo --fresh) && \
	  $(IN_ENV) build cmake --preset $(PRESET) $$fresh --log-level=WARNING \
	    -DDEEPASSAY_DEMO_DATA="$$demo_data"

demo: build
	$(BUILD_DIR)/bin/deepassay demo

test: configure
	$(IN_ENV) build cmake --build --preset $(PRESET)
	$(IN_ENV) build ctest --preset $(PRESET) --parallel $$(nproc)

sanitize:
	$(MAKE) test PRESET=sanitize

lint: configure
	$(IN_ENV) lint scripts/lint.sh $(BUILD_DIR)

format:
	$(IN_ENV) lint scripts/lint.sh --fix

docs: build
	$(BUILD_DIR)/bin/deepassay reference > docs/reference.md

oracles:
	$(IN_ENV) peers python tests/oracles/keras_cases.py
	$(IN_ENV) peers python tests/oracles/data_cases.py

bench: configure
	$(IN_ENV) build cmake --build --preset $(PRESET) --target step_time
	$(IN_ENV) peers python bench/step_times.py $(BUILD_DIR)/bin/step_time

clean:
	rm -rf build build-*
