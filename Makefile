# The everyday commands. CMake does the building; PRESET=debug or PRESET=sanitizers picks another of its presets.
PRESET ?= release
JOBS ?= $(shell nproc)
# The system's Python is the one that sees the packages that apt installs.
PYTHON ?= /usr/bin/python3
BUILD := build/$(PRESET)

.PHONY: all demo test lint format clean
.NOTPARALLEL:

all: $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS) --target stanchion

demo: all
	$(BUILD)/stanchion sample examples/seedlings.stan --data examples/seedlings.json --seed 1 --output build/demo --overwrite

test: packages-test $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	STANCHION_BINARY=$(BUILD)/stanchion $(PYTHON) -m pytest

$(BUILD)/build.ninja: | packages-build
	cmake --preset $(PRESET)

sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(1)))
TOOLS := build/python-tools/bin

# clang-tidy needs the headers that the build generates.
lint: packages-lint $(TOOLS)/ruff all
	@clang-format-14 --dry-run --Werror $(call sources,'*.cpp' '*.hpp')
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(TOOLS)/mypy $(call sources,'*.py' ':!tests')
	@printf '%s\n' $(call sources,'*.cpp') | xargs -P $(JOBS) -n 1 clang-tidy-19 -p $(BUILD) --quiet

format: packages-lint $(TOOLS)/ruff
	@clang-format-14 -i $(call sources,'*.cpp' '*.hpp')
	$(TOOLS)/ruff format

$(TOOLS)/ruff: .ci/requirements.txt
	$(PYTHON) -m venv build/python-tools
	$(TOOLS)/pip install --quiet --requirement $<
	touch $@

packages-%:
	@.ci/install-packages $*

clean:
	rm -rf build
