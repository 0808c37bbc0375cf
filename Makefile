# Shortcuts over the CMake presets. Each first installs the Debian or Ubuntu packages that it lacks.

JOBS ?= $(shell nproc)

BUILD_PACKAGES := cmake ninja-build g++ pkg-config libfmt-dev libcli11-dev nlohmann-json3-dev \
                  libhwy-dev libtbb-dev libzip-dev opencl-headers
TEST_PACKAGES := libgtest-dev librapidcheck-dev clang-format-19 clang-tidy-19 pocl-opencl-icd \
                 oclgrind libdlpack-dev libegl-dev libegl-mesa0 libgl-dev libgl1-mesa-dri \
                 libopengl-dev libopenmpi-dev openmpi-bin clang-19 libclang-rt-19-dev

ifneq ($(shell command -v ccache),)
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CMAKE_CUDA_COMPILER_LAUNCHER ?= ccache
endif

SOURCES = $(shell find bench cli examples include src tests -type f \
                  -regextype posix-extended -regex '.*\.(cpp|hpp|h|cu|cuh|cl)')

build_preset = cmake --preset $(1) && cmake --build --preset $(1) --parallel $(JOBS)

# Each step uses every core itself.
.NOTPARALLEL:
.PHONY: build demo test test-release test-sanitize test-threads fuzz lint format check-format \
        clean build-dev build-packages test-packages

# The library, build/release/bin/restride and the examples.
build: build-packages
	$(call build_preset,release)

demo: build
	@build/release/bin/restride_demo

test: check-format test-release test-sanitize test-threads fuzz lint

test-release: build-dev
	ctest --preset dev --parallel $(JOBS)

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
	scripts/lint.sh build/dev $(JOBS)

format: test-packages
	@clang-format-19 -i $(SOURCES)

check-format: test-packages
	@clang-format-19 --dry-run --Werror $(SOURCES) || { echo "Run 'make format'." >&2; exit 1; }

clean:
	rm -rf build/release build/dev build/sanitize build/threads

build-dev: test-packages
	$(call build_preset,dev)

build-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES)

test-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)
