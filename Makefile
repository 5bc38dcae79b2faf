# Every target makes the environment that it needs; see scripts/environment.sh.
PRESET ?= release
DEVICE ?= cpu
PREFIX ?= $(HOME)/.local
CIFAR10 ?= $(BUILD_DIR)/cifar10
MNIST ?= $(BUILD_DIR)/mnist
BUILD_DIR := $(if $(filter release,$(PRESET)),build,build-$(PRESET))
IN_ENV := scripts/in-environment.sh
ifeq ($(filter cpu cuda,$(DEVICE)),)
$(error DEVICE is '$(DEVICE)'; use cpu or cuda)
endif
export DEEPASSAY_DEVICE := $(DEVICE)
CHANNELS_FIRST_TOO := env TF_ENABLE_ONEDNN_OPTS=1

.PHONY: build configure install wheel package demo test sanitize fuzz lint format docs oracles bench engine-kit clean

build: configure
	$(IN_ENV) build cmake --build --preset $(PRESET) --target deepassay

# What CMake found in another environment must be forgotten.
configure:
	@demo_data=$$(scripts/environment.sh demo-data --no-deps) && \
	  onnx_suite=$$(scripts/environment.sh onnx-suite --no-deps) && \
	  environment=$$(scripts/environment.sh build) && \
	  fresh=$$(grep -qsF "$$environment" $(BUILD_DIR)/CMakeCache.txt || echo --fresh) && \
	  $(IN_ENV) build cmake --preset $(PRESET) $$fresh --log-level=WARNING \
	    -DDEEPASSAY_DEMO_DATA="$$demo_data" -DDEEPASSAY_ONNX_SUITE="$$onnx_suite"

# Shells other than bash leave a tilde after = as it is.
install: build
	$(IN_ENV) build cmake --install $(BUILD_DIR) --prefix "$(PREFIX:~/%=$(HOME)/%)"

wheel: build
	rm -rf $(BUILD_DIR)/staged $(BUILD_DIR)/wheel
	$(IN_ENV) build cmake --install $(BUILD_DIR) --prefix $(BUILD_DIR)/staged >/dev/null
	$(IN_ENV) wheel python scripts/make_wheel.py $(BUILD_DIR)/staged \
	  "$$(scripts/environment.sh build)" $(BUILD_DIR)/wheel

package: build
	rm -rf $(BUILD_DIR)/staged
	$(IN_ENV) build cmake --install $(BUILD_DIR) --prefix $(BUILD_DIR)/staged --component program
	$(IN_ENV) package python scripts/make_conda_package.py $(BUILD_DIR)/staged \
	  "$$(scripts/environment.sh build)" $(BUILD_DIR)/channel

demo: build
	$(BUILD_DIR)/bin/deepassay demo --all

test: configure
	$(IN_ENV) build cmake --build --preset $(PRESET)
	python=$$(scripts/environment.sh python)/bin/python && \
	  $(IN_ENV) build env DEEPASSAY_PYTHON=$$python ctest --preset $(PRESET) --parallel $$(nproc)

# A sanitizer's usual exit status is 1, which a test would take for a failed gate. Some tests also
# expect a process to die, so any report on memory fails the target.
sanitize: export ASAN_OPTIONS := exitcode=86:log_path='$(CURDIR)/build-sanitize/reports/asan'
sanitize: export UBSAN_OPTIONS := exitcode=86:print_stacktrace=1
sanitize:
	rm -rf build-sanitize/reports && mkdir -p build-sanitize/reports
	$(MAKE) test PRESET=sanitize
	! grep -r '' build-sanitize/reports

fuzz:
	DEEPASSAY_FUZZ_ENV=$$(scripts/environment.sh fuzz) $(IN_ENV) build cmake --preset fuzz --log-level=WARNING
	$(IN_ENV) build cmake --build build-fuzz --target fuzzers
	$(IN_ENV) fuzz python scripts/fuzz.py build-fuzz $(READERS)

lint: configure
	$(IN_ENV) lint scripts/lint.sh $(BUILD_DIR)

format:
	$(IN_ENV) lint scripts/lint.sh --fix

docs: build
	rm -rf docs/reference
	$(IN_ENV) lint python scripts/generate.py $(BUILD_DIR)/bin/deepassay .

oracles:
	$(IN_ENV) peers python tests/oracles/keras_cases.py
	$(IN_ENV) peers python tests/oracles/data_cases.py
	$(IN_ENV) peers python tests/oracles/media_cases.py
	$(IN_ENV) peers python tests/oracles/onnx_models.py
	$(IN_ENV) peers python tests/oracles/onnx_training.py
	$(IN_ENV) peers $(CHANNELS_FIRST_TOO) python tests/oracles/keras_models.py keras
	$(IN_ENV) peers $(CHANNELS_FIRST_TOO) python tests/oracles/keras_models.py tf_keras
	$(IN_ENV) keras-2.2 env KERAS_BACKEND=tensorflow python tests/oracles/keras_models.py keras
	$(IN_ENV) keras-2.0 env KERAS_BACKEND=tensorflow python tests/oracles/keras_models.py keras

bench: build
	test -f $(MNIST)/t10k-labels-idx1-ubyte.gz || $(BUILD_DIR)/bin/deepassay data fetch mnist $(MNIST)
	test -f $(CIFAR10)/test_batch.bin || $(BUILD_DIR)/bin/deepassay data fetch cifar10 $(CIFAR10)
	$(IN_ENV) build cmake --build --preset $(PRESET) --target step_time
	$(IN_ENV) peers python bench/step_times.py $(BUILD_DIR)/bin/step_time
	$(IN_ENV) peers python bench/module_times.py $(BUILD_DIR)/bin/step_time
	$(IN_ENV) kernels python bench/kernels.py $(BUILD_DIR)/bin/step_time
	$(IN_ENV) peers python bench/scaling.py $(BUILD_DIR)/bin/deepassay $(MNIST)
	$(IN_ENV) peers python bench/campaigns.py $(BUILD_DIR)/bin/deepassay $(MNIST)
	$(IN_ENV) peers python bench/resnet_campaign.py $(BUILD_DIR)/bin/deepassay $(CIFAR10)

engine-kit:
	$(IN_ENV) build scripts/engine-kit.sh $(BUILD_DIR)/engine-kit.tar.gz

clean:
	rm -rf build build-*
