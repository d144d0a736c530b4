# Sourced by every step.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

JOBS=${JOBS:-$(nproc)}
# conda-forge environments: the newest C++ libraries, and the Python ones.
NEWEST_PREFIX=${NEWEST_PREFIX:-$PWD/build-ci/newest}
PYTHON_PREFIX=${PYTHON_PREFIX:-$PWD/build-ci/python}
# A virtual environment with PyTorch.
TORCH_PREFIX=${TORCH_PREFIX:-$PWD/build-ci/torch}

# configure PRESET OPTIMISATION [CMAKE_ARGUMENT...]: a build for tests alone, with assertions and
# without debug information.
configure() {
  cmake --preset "$1" -DTENSORWIRE_WERROR=ON --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_CXX_FLAGS_DEBUG="$2" -DTENSORWIRE_BUILD_BENCHMARKS=OFF -DTENSORWIRE_BUILD_EXAMPLES=OFF \
    "${@:3}"
}

configure_newest() {
  DEPS_PREFIX=$NEWEST_PREFIX configure prefix -O0 -B build-newest -DBUILD_SHARED_LIBS=ON
}

# build DIRECTORY [TARGET...]
build() { ninja -k 0 -j "$JOBS" -C "$@"; }

# run_tests DIRECTORY [CTEST_ARGUMENT...]
run_tests() { ctest --parallel "$JOBS" --output-on-failure --no-tests=error --test-dir "$@"; }
