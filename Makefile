# A thin front for CMake. `make help` lists the targets.
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
# How many files of tests run at once. Most tests wait more than they compute.
TEST_JOBS ?= 2
# Debian's Python, which sees the python3-* packages whatever comes first on PATH.
PYTHON ?= /usr/bin/python3
# Where conda-forge's runtimes go. Every user must be able to reach it.
RUNTIMES ?= /var/tmp/setae-runtimes
RUNTIME_PACKAGES ?= $(addprefix python=3.,10 11 12 13 14 15) \
	$(addprefix openjdk=,17 20 21 22 23 24 25) $(addprefix nodejs=,20 22 24 25 26)

.PHONY: all help demo test test-runtimes test-vm bench install package dist sanitize sanitize-units fuzz lint \
	format clean

all: ## build bin/setae and the libraries under build/
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)

demo: ## install what is missing, build, profile an example and try its advice
	@scripts/install-packages build
	@$(MAKE) --no-print-directory all
	$(BUILD)/bin/setae record -o $(BUILD)/demo.json.gz -- $(BUILD)/examples/publish_site
	$(BUILD)/bin/setae what-if --faster upload_cache=2 $(BUILD)/demo.json.gz
	$(BUILD)/examples/publish_site --twice-the-bandwidth

test: ## install what is missing, build, and run every test
	@scripts/install-packages build test
	@scripts/unpack-servers
	@$(MAKE) --no-print-directory all
	ctest --test-dir $(BUILD) -j2 --output-on-failure
	SETAE_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -n $(TEST_JOBS) --dist loadfile $(PYTEST_FLAGS)

test-runtimes: ## test script frames with conda-forge's versions, and run CPython's own tests
	@scripts/install-packages build test
	@scripts/install-runtimes $(RUNTIMES) $(RUNTIME_PACKAGES)
	@$(MAKE) --no-print-directory all
	SETAE_BUILD=$(abspath $(BUILD)) SETAE_RUNTIMES=$(RUNTIMES) $(PYTHON) -m pytest $(PYTEST_FLAGS) \
		$(addprefix tests/e2e/,test_python.py test_python_memory.py \
		test_java.py test_node.py cpython_suite.py)

test-vm: ## run the core cases on Debian's 5.10 and 6.1 kernels, and on arm64, under qemu
	@scripts/install-packages build vm
	@$(MAKE) --no-print-directory all
	SETAE_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest tests/vm $(PYTEST_FLAGS)

bench: ## measure Setae beside its peers; BENCH names the parts to run
	@scripts/install-packages build test bench
	@scripts/unpack-servers
	@$(MAKE) --no-print-directory all
	SETAE_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m bench $(BENCH)

install: all ## install under PREFIX (/usr/local), as a tree that can be moved
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all ## make a .deb under build/
	@scripts/install-packages package
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

dist: ## make an archive under build/dist that runs on glibc 2.28 and later; needs micromamba
	@scripts/install-packages build
	scripts/make-dist $(BUILD)/dist

sanitize: ## run every test under ASan and UBSan, in a build tree of its own
	scripts/fail-on-sanitizer-report $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize \
		CMAKE_FLAGS="$(CMAKE_FLAGS) -DSETAE_SANITIZE=ON"

sanitize-units: ## run only the unit tests under them
	@cmake -S . -B $(BUILD)/sanitize -G Ninja --log-level=WARNING $(CMAKE_FLAGS) \
		-DSETAE_SANITIZE=ON >/dev/null
	@cmake --build $(BUILD)/sanitize --target unit_tests
	scripts/fail-on-sanitizer-report ctest --test-dir $(BUILD)/sanitize -j2 --output-on-failure

fuzz: ## run each fuzz target, or those in FUZZ_TARGETS, for FUZZ_SECONDS (10)
	@scripts/install-packages build fuzz
	@cmake -S . -B $(BUILD)/fuzz -G Ninja --log-level=WARNING $(CMAKE_FLAGS) \
		-DCMAKE_C_COMPILER=clang -DSETAE_SANITIZE=ON -DSETAE_FUZZ=ON >/dev/null
	@cmake --build $(BUILD)/fuzz --target fuzzers
	scripts/fuzz $(BUILD)/fuzz $(or $(FUZZ_SECONDS),10) $(FUZZ_TARGETS)

lint: ## run the formatter's check, the linters and the type checker
	@scripts/install-packages build lint
	@$(MAKE) --no-print-directory all
	scripts/lint $(BUILD)

format: ## reformat all C and C++
	git ls-files -co --exclude-standard '*.[ch]' '*.cc' | xargs clang-format -i

clean: ## remove the build tree
	rm -rf $(BUILD)

help: ## print this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16
