# The everyday commands. CMake does the building; PRESET=debug or PRESET=sanitizers picks another of its presets.
PRESET ?= release
JOBS ?= $(shell nproc)
# The system's Python is the one that sees the packages that apt installs.
PYTHON ?= /usr/bin/python3
BUILD := build/$(PRESET)
TOOLS := build/venv/bin
UV := uv==0.14.1

.PHONY: all demo python test lint format venv r dolfinx pin clean
.NOTPARALLEL:

all: $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS) --target stanchion stanchion_installed

demo: all
	$(BUILD)/stanchion sample examples/seedlings.stan --data examples/seedlings.json --seed 1 --output build/demo --overwrite

# The package can then be imported from $(BUILD)/python.
python: venv $(BUILD)/build.ninja
	cmake --preset $(PRESET) -DSTANCHION_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(TOOLS)/python
	cmake --build $(BUILD) --parallel $(JOBS) --target stanchion native_stub

# Python cannot load a library that was built with the sanitizers.
WITH_CLIENTS := $(filter-out sanitizers,$(PRESET))

test: packages-test $(BUILD)/build.ninja $(if $(WITH_CLIENTS),python r dolfinx)
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	STANCHION_BINARY=$(BUILD)/stanchion $(PYTHON) -m pytest -n $(JOBS) tests/e2e
ifdef WITH_CLIENTS
	STANCHION_BINARY=$(BUILD)/stanchion PYTHONPATH=$(CURDIR)/$(BUILD)/python $(TOOLS)/pytest -n $(JOBS) tests/clients
ifneq ($(shell command -v micromamba),)
	OMP_NUM_THREADS=1 PYTHONPATH=$(CURDIR)/$(BUILD)/python micromamba run --prefix $(CURDIR)/build/dolfinx pytest tests/petsc
endif
endif

$(BUILD)/build.ninja: | packages-build
	cmake --preset $(PRESET)

sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(1)))

# Clang must read the standard library of the compiler that builds. The other flags let every file use one header.
CLANG_FLAGS = --gcc-install-dir=$(dir $(shell $(CXX) -print-libgcc-file-name)) -std=c++23 -O2 -fPIC -fexceptions \
  -fno-stack-protector -fvisibility=default
TIDY = clang-tidy-22 -p $(BUILD) --quiet $(addprefix --extra-arg=,$(CLANG_FLAGS) -include-pch $(CURDIR)/build/tidy.pch)

# clang-tidy and mypy need the headers and the stub that the build generates.
lint: packages-lint python
	@clang-format-22 --dry-run --Werror $(call sources,'*.cpp' '*.hpp')
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	MYPYPATH=$(BUILD)/python $(TOOLS)/mypy --package stanchion
	MYPYPATH=$(BUILD)/python $(TOOLS)/mypy $(call sources,'*.py' ':!tests' ':!python')
	clang++-22 $(CLANG_FLAGS) -DFMT_SHARED -fpch-instantiate-templates .ci/common_headers.hpp -o build/tidy.pch
	@printf '%s\n' $(call sources,'*.cpp') | xargs -P $(JOBS) -n 1 $(TIDY)

format: packages-lint venv
	@clang-format-22 -i $(call sources,'*.cpp' '*.hpp')
	$(TOOLS)/ruff format

venv: build/venv/installed

build/venv/installed: .ci/requirements.txt | $(TOOLS)/uv
	$(TOOLS)/uv pip install --quiet --python $(TOOLS)/python --requirement $<
	touch $@

# R for the tests of cmdstanr and brms, which are skipped on a machine without micromamba.
r: $(if $(shell command -v micromamba),build/r/installed)

build/r/installed: .ci/r-packages.txt
	rm -rf build/r
	micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/build/r --override-channels --channel conda-forge --file $<
	touch $@

# Likewise DOLFINx, PETSc and SLEPc, for the tests of stanchion.petsc.
dolfinx: $(if $(shell command -v micromamba),build/dolfinx/installed)

build/dolfinx/installed: .ci/dolfinx-packages.txt .ci/requirements.txt | $(TOOLS)/uv
	rm -rf build/dolfinx
	micromamba create --yes --quiet --prefix $(CURDIR)/build/dolfinx --override-channels --channel conda-forge --file $<
	$(TOOLS)/uv pip install --quiet --python build/dolfinx/bin/python --constraint .ci/requirements.txt nanobind-backend
	touch $@

# Keeps the versions that are already pinned.
pin: | $(TOOLS)/uv
	$(TOOLS)/uv pip compile --quiet --no-header --no-annotate --python $(TOOLS)/python .ci/requirements.in -o .ci/requirements.txt

$(TOOLS)/uv: | packages-venv
	$(PYTHON) -m venv build/venv
	$(TOOLS)/pip install --quiet $(UV)

packages-%:
	@.ci/install-packages $*

clean:
	rm -rf build
