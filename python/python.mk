# The Makefile includes this file.
#
#   make python                    build the package, install it in build-python/venv, and test it

PYTHON ?= python3
PYTHON_VENV := build-python/venv

.PHONY: python

# The build's requirements go into the environment, so that a second build can reuse the first.
python:
	@scripts/install-packages $(DEMO_PACKAGES) python3-dev python3-venv
	test -d $(PYTHON_VENV) || $(PYTHON) -m venv $(PYTHON_VENV)
	$(PYTHON_VENV)/bin/pip install --quiet --requirement python/requirements.txt
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(PYTHON_VENV)/bin/pip install --verbose \
	  --no-build-isolation --config-settings=build-dir=build-python/cmake . grpcio onnx safetensors
	$(PYTHON_VENV)/bin/pytest
