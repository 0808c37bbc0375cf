# Shortcuts over the CMake presets. Each first installs the Debian or Ubuntu packages that it lacks.

JOBS ?= $(shell nproc)
PYTHON ?= python3
VENV := build/venv

BUILD_PACKAGES := cmake ninja-build g++ pkg-config libfmt-dev libcli11-dev nlohmann-json3-dev \
                  libhwy-dev libtbb-dev libzip-dev opencl-headers
TEST_PACKAGES := libgtest-dev librapidcheck-dev clang-format-19 clang-tidy-19 pocl-opencl-icd \
                 oclgrind libdlpack-dev libegl-dev libegl-mesa0 libgl-dev libgl1-mesa-dri \
                 libopengl-dev libopenmpi-dev openmpi-bin clang-19 libclang-rt-19-dev
PYTHON_PACKAGES := python3-dev python3-venv

ifneq ($(shell command -v ccache),)
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CMAKE_CUDA_COMPILER_LAUNCHER ?= ccache
endif

SOURCES = $(shell find bench cli examples include python src tests -type f \
                  -regextype posix-extended -regex '.*\.(cpp|hpp|h|cu|cuh|cl)')

build_preset = cmake --preset $(1) $(2) && cmake --build --preset $(1) --parallel $(JOBS)

# Each step uses every core itself.
.NOTPARALLEL:
.PHONY: build demo test test-release test-sanitize test-threads test-python test-packaging fuzz \
        lint lint-python format check-format wheel clean build-dev build-packages test-packages

# The library, build/release/bin/restride and the examples.
build: build-packages
	$(call build_preset,release)

demo: build
	@build/release/bin/restride_demo

test: check-format lint-python test-release test-python test-sanitize test-threads fuzz lint

test-release: build-dev
	ctest --preset dev --parallel $(JOBS)

test-python: build-dev
	PYTHONPATH=$(CURDIR)/build/dev/python $(VENV)/bin/python -m pytest -q

# Each of these builds the library again, so `make test` leaves them out.
test-packaging: wheel
	tests/packaging/pip_test.sh dist/restride-*.whl --self-contained
	CMAKE_ARGS=-DRESTRIDE_CUDA=OFF tests/packaging/pip_test.sh git+file://$(CURDIR)
	for method in add_subdirectory FetchContent; do \
	  cmake -Dsource_dir=$(CURDIR) -Dcompiler=$(CXX) -Dgenerator=Ninja -Dmethod=$$method \
	        -Drun_program=ON -P tests/packaging/consumer_test.cmake || exit; done

# One file in dist/, with the library, the command and the shared libraries that they need.
# Python would choose g++, which ccache takes for another compiler than the presets' c++.
wheel: build-packages $(VENV)/ready
	rm -rf build/unrepaired dist/restride-*.whl
	CXX=$${CXX:-c++} $(VENV)/bin/pip wheel . --no-deps \
	  --wheel-dir build/unrepaired -Cbuild-dir=build/wheel
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH" auditwheel repair --wheel-dir dist build/unrepaired/*.whl

test-sanitize: test-packages
	$(call build_preset,sanitize)
	ctest --preset sanitize --parallel $(JOBS)

# oneTBB is not instrumented, so the CPU's own threads stay out of it.
test-threads: test-packages
	$(call build_preset,threads)
	RESTRIDE_NUM_THREADS=1 build/threads/tests/arrays/restride_threads_tests

fuzz: build-dev
	scripts/fuzz.sh build/dev $(JOBS)

# It follows the build, which generates some headers.
lint: build-dev
	$(PYTHON) scripts/lint.py build/dev $(JOBS)

lint-python: $(VENV)/ready
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

format: test-packages $(VENV)/ready
	@clang-format-19 -i $(SOURCES)
	@$(VENV)/bin/ruff format --quiet

check-format: test-packages
	@clang-format-19 --dry-run --Werror $(SOURCES) || { echo "Run 'make format'." >&2; exit 1; }

clean:
	rm -rf $(VENV) build/wheel build/unrepaired build/release build/dev build/sanitize build/threads

build-dev: test-packages $(VENV)/ready
	$(call build_preset,dev,-DRESTRIDE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/bin/python)

$(VENV)/ready: python/requirements-dev.txt
	@scripts/install-packages.sh $(PYTHON_PACKAGES)
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile --upgrade 'pip>=23.1' -r $<
	@touch $@

build-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES)

test-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)
