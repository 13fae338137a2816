# A thin front for CMake. `make help` lists the targets.
BUILD ?= build
CMAKE_FLAGS ?=
# Debian's Python, which sees the python3-* packages whatever comes first on PATH.
PYTHON ?= /usr/bin/python3

.PHONY: all help test lint format clean

all: ## build bin/setae and the libraries under build/
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)

test: ## install what is missing, build, and run every test
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory all
	ctest --test-dir $(BUILD) --output-on-failure
	SETAE_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest $(PYTEST_FLAGS)

lint: ## run the formatter's check, the linters and the type checker
	@scripts/install-packages build lint
	@$(MAKE) --no-print-directory all
	scripts/lint $(BUILD)

format: ## reformat all C and C++
	git ls-files -co --exclude-standard '*.[ch]' '*.cc' | xargs clang-format -i

clean: ## remove the build tree
	rm -rf $(BUILD)

help: ## print this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12
