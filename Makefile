# Each target installs the Debian packages that it lacks, then drives a CMake preset.
#
#   make demo                      build the command, and run the demo
#   make test                      build everything, and run the tests
#   make packages                  only install what `make test` needs
#   make python                    build the Python package, and run its tests
#   make bench                     print the table of speed ratios
#   make bench DEPS_PREFIX=DIR     the same, against the protobuf, xsimd and Eigen under DIR

DEMO_PACKAGES := g++ cmake ninja-build libxsimd-dev libeigen3-dev libprotobuf-dev \
  protobuf-compiler libcli11-dev zlib1g-dev libsnappy-dev libisal-dev nlohmann-json3-dev
GRPC_PACKAGES := libgrpc++-dev protobuf-compiler-grpc
BENCH_PACKAGES := $(DEMO_PACKAGES) $(GRPC_PACKAGES) libbenchmark-dev libprotozero-dev python3
TEST_PACKAGES := $(BENCH_PACKAGES) libgtest-dev libgmock-dev libonnx-testdata

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_ARGS ?=

ifdef DEPS_PREFIX
  override DEPS_PREFIX := $(abspath $(DEPS_PREFIX))
  export DEPS_PREFIX
  PRESET := prefix
  BUILD := build-prefix
  # CMake would otherwise keep the libraries that it found under another prefix.
  FRESH := $(shell grep -qsx 'CMAKE_PREFIX_PATH:.*=$(DEPS_PREFIX)' $(BUILD)/CMakeCache.txt \
    || echo --fresh)
else
  PRESET := default
  BUILD := build
endif

configure = cmake --preset $(PRESET) $(FRESH) $(CMAKE_ARGS)
build = cmake --build --preset $(PRESET) --parallel $(JOBS)

.PHONY: demo packages test bench clean
.NOTPARALLEL:

demo:
	@scripts/install-packages $(DEMO_PACKAGES)
	$(configure)
	$(build) --target tensorwire_cli demo fit_head
	$(BUILD)/examples/demo
	$(BUILD)/examples/fit_head

packages:
	@scripts/install-packages $(TEST_PACKAGES)

test: packages
	$(configure)
	$(build)
	ctest --preset $(PRESET) --parallel $(JOBS)

bench:
	@scripts/install-packages $(BENCH_PACKAGES)
	$(configure)
	$(build) --target bench/all
	python3 bench/report.py $(BUILD)

clean:
	rm -rf build build-*/

include python/python.mk
