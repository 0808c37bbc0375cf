# Shortcuts over the CMake presets. Each first installs the Debian or Ubuntu packages that it lacks.

JOBS ?= $(shell nproc)
PYTHON ?= python3
VENV := build/venv

PICTURE ?= docs/probe-h100.png

DEMO_PACKAGES := cmake ninja-build g++ pkg-config libfmt-dev libhwy-dev libtbb-dev opencl-headers \
                 libstb-dev
BUILD_PACKAGES := $(DEMO_PACKAGES) libcli11-dev nlohmann-json3-dev libzip-dev zlib1g-dev
TEST_PACKAGES := ccache libgtest-dev librapidcheck-dev ocl-icd-libopencl1 pocl-opencl-icd oclgrind \
                 libdlpack-dev libegl-dev libegl-mesa0 libgl-dev libgl1-mesa-dri libopengl-dev \
                 libopenmpi-dev openmpi-bin gfortran
CHECK_PACKAGES := clang-format-19 clang-tidy-19 clang-19 libclang-rt-19-dev
ARM_PACKAGES := cmake ninja-build pkg-config g++-aarch64-linux-gnu qemu-user mmdebstrap
ARM_LIBRARIES := libfmt-dev,libhwy-dev,libtbb-dev,nlohmann-json3-dev,libzip-dev,zlib1g-dev,libgtest-dev,librapidcheck-dev
DOCS_PACKAGES := doxygen
PYTHON_PACKAGES := python3-dev python3-venv

# These are looked up for each recipe, since an earlier one may have installed ccache.
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CMAKE_CUDA_COMPILER_LAUNCHER ?= $(shell command -v ccache)

# The demo is built for the GPUs of this machine alone.
CUDA_GPUS = $(sort $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
                           sed -n 's/^\([0-9]*\)\.\([0-9]\)$$/\1\2-real/p'))
DEMO_OPTIONS = -DRESTRIDE_CUDA=$(if $(CUDA_GPUS),AUTO,OFF) \
               -DRESTRIDE_CUDA_ARCHITECTURES="$(subst $() ,;,$(CUDA_GPUS))" \
               -DRESTRIDE_OPENCL=$(if $(wildcard /etc/OpenCL/vendors/*.icd),AUTO,OFF)

SOURCES = $(shell find bench cli examples include python src tests -type f \
                  -regextype posix-extended -regex '.*\.(c|cpp|hpp|h|cu|cuh|cl)')

build_preset = cmake --preset $(1) $(2) && cmake --build --preset $(1) --parallel $(JOBS)

# Each step uses every core itself.
.NOTPARALLEL:
.PHONY: build demo test check test-release test-sanitize test-threads test-python test-packaging \
        bench test-gpu test-oldest-torch test-oclgrind test-options test-arm fuzz lint lint-python format check-format wheel docs \
        clean build-dev build-packages test-packages check-packages

# The library, build/release/bin/restride and the examples.
build: build-packages
	$(call build_preset,release)

demo:
	@scripts/install-packages.sh $(DEMO_PACKAGES)
	$(call build_preset,demo,$(DEMO_OPTIONS))
	@build/demo/bin/restride_demo "$(PICTURE)"

test: test-release test-python

check: check-format lint-python test-oldest-torch test-oclgrind test-options test-sanitize test-threads fuzz lint docs

# With no OpenCL device, the GPU kernels would pass without having run.
test-release: build-dev
	build/dev/bin/restride devices --device opencl:0
	ctest --preset dev --parallel $(JOBS) --exclude-regex oclgrind

test-oclgrind: build-dev
	ctest --preset dev --parallel $(JOBS) --tests-regex oclgrind

test-python: build-dev $(VENV)/frameworks
	RESTRIDE_TEST_REQUIRE=opencl:0,torch,jax,dask PYTHONPATH=$(CURDIR)/build/dev/python \
	  RESTRIDE_TEST_BUILD=$(CURDIR)/build/dev $(VENV)/bin/python -m pytest -q \
	  --numprocesses $(JOBS) --maxprocesses 4

test-oldest-torch: build-dev build/oldest/ready
	RESTRIDE_TEST_REQUIRE=torch PYTHONPATH=$(CURDIR)/build/dev/python \
	  build/oldest/bin/python -m pytest -q --numprocesses $(JOBS) --maxprocesses 4 \
	  python/tests/test_torch*.py

test-gpu: build-dev $(VENV)/frameworks
	PYTHONPATH=$(CURDIR)/build/dev/python scripts/test-gpu.sh build/dev/tests $(CURDIR)/$(VENV)/bin/python

# DEVICE, ONLY and BASELINE choose a device, some tables, and an earlier RESULTS to compare with.
RESULTS ?= build/bench.json
bench: build-dev $(VENV)/frameworks
	PYTHONPATH=$(CURDIR)/build/dev/python $(VENV)/bin/python bench/run.py --json $(RESULTS) \
	  --restride build/dev/bin/restride $(if $(DEVICE),--device $(DEVICE)) \
	  $(if $(ONLY),--only $(ONLY)) $(if $(BASELINE),--baseline $(BASELINE)) $(BENCH_OPTIONS)

test-options: build-dev
	tests/packaging/options_test.sh build/options $(JOBS)

# Each of these builds the library again, so `make test` and `make check` leave them out.
test-packaging: wheel
	tests/packaging/pip_test.sh dist/restride-*.whl --self-contained
	CMAKE_ARGS=-DRESTRIDE_CUDA=OFF tests/packaging/pip_test.sh git+file://$(CURDIR)
	for method in add_subdirectory FetchContent; do \
	  cmake -Dsource_dir=$(CURDIR) -Dcompiler=$(CXX) -Dgenerator=Ninja -Dmethod=$$method \
	        -Drun_program=ON -P tests/packaging/consumer_test.cmake || exit; done

# One file in dist/, with the library, the command and the shared libraries that they need.
# From Python 3.12 on it has the stable ABI. That slows each call a little, so `pip install .`
# does without.
# Python would choose g++, which ccache takes for another compiler than the presets' c++.
wheel: build-packages $(VENV)/ready
	rm -rf build/unrepaired build/repaired dist/restride-*.whl
	CXX=$${CXX:-c++} $(VENV)/bin/pip wheel . --no-deps \
	  --wheel-dir build/unrepaired -Cbuild-dir=build/wheel -Cwheel.py-api=cp312
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH" auditwheel repair --wheel-dir build/repaired \
	  build/unrepaired/*.whl
	$(VENV)/bin/python scripts/add_wheel_notices.py build/repaired/*.whl dist

# The Python reference comes from the built module. The README is the site's first page.
docs: build-dev $(VENV)/frameworks $(VENV)/docs
	@scripts/install-packages.sh $(DOCS_PACKAGES)
	rm -rf build/docs
	PYTHONPATH=$(CURDIR)/build/dev/python $(VENV)/bin/sphinx-build --quiet --fail-on-warning \
	  --conf-dir docs --doctree-dir build/docs/doctrees . build/docs/html
	doxygen docs/Doxyfile
	cp build/docs/html/README.html build/docs/html/index.html
	@echo "Open build/docs/html/index.html"

test-arm: build/arm-root/ready
	@scripts/install-packages.sh $(ARM_PACKAGES)
	$(call build_preset,arm)
	ctest --preset arm --parallel $(JOBS)

# ARM's libraries are only unpacked, so this machine's own packages stay as they are.
build/arm-root/ready:
	@scripts/install-packages.sh $(ARM_PACKAGES)
	rm -rf $(@D) && mkdir -p $(@D)
	. /etc/os-release && mmdebstrap --quiet --mode=chrootless --variant=extract --arch=arm64 \
	  --include=$(ARM_LIBRARIES) $$VERSION_CODENAME $(@D)
	@touch $@

test-sanitize: test-packages
	$(call build_preset,sanitize)
	ctest --preset sanitize --parallel $(JOBS)

# oneTBB is not instrumented, so the CPU's own threads stay out of it.
test-threads: test-packages
	$(call build_preset,threads)
	RESTRIDE_NUM_THREADS=1 build/threads/tests/restride_threads_tests

fuzz: check-packages build-dev
	scripts/fuzz.sh build/dev $(JOBS)

# It follows the build, which generates some headers.
lint: check-packages build-dev
	$(PYTHON) scripts/lint.py build/dev $(JOBS)

lint-python: $(VENV)/ready
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

format: check-packages $(VENV)/ready
	@clang-format-19 -i $(SOURCES)
	@$(VENV)/bin/ruff format --quiet

check-format: check-packages
	@clang-format-19 --dry-run --Werror $(SOURCES) || { echo "Run 'make format'." >&2; exit 1; }

clean:
	rm -rf $(VENV) build/oldest build/wheel build/unrepaired build/repaired build/release build/demo \
	  build/dev build/options build/sanitize build/threads build/arm build/arm-root build/docs

build-dev: test-packages $(VENV)/ready
	$(call build_preset,dev,-DRESTRIDE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/bin/python)

$(VENV)/ready: python/requirements-dev.txt
	@scripts/install-packages.sh $(PYTHON_PACKAGES)
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile --upgrade 'pip>=23.1' -r $<
	@touch $@

$(VENV)/frameworks $(VENV)/docs: $(VENV)/%: python/requirements-%.txt $(VENV)/ready
	$(VENV)/bin/pip install --quiet --no-compile -r $<
	@touch $@

build/oldest/ready: python/requirements-oldest.txt $(VENV)/ready
	$(VENV)/bin/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $<
	@touch $@

check-packages:
	@scripts/install-packages.sh $(CHECK_PACKAGES)

build-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES)

test-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)
