# Tests, static checks and the benchmark.

PYTHON ?= /usr/bin/python3
SALT_HOME ?= $(or $(BRINE_SALT_HOME),$(BUILD)/salt)
SALT_RELEASES := 3008.6 3007.17 3006.30
REFERENCE := $(SALT_HOME)/$(firstword $(SALT_RELEASES))/bin
# Most of an end-to-end test's time is spent waiting, so more run at once than there are processors.
PYTEST := BRINE_SALT_HOME=$(abspath $(SALT_HOME)) $(PYTHON) -B -m pytest --quiet -ra --numprocesses=4 --dist=loadgroup

# The tests build these themselves, from the installed header.
ENGINE_SOURCES := $(wildcard examples/engines/*.c tests/e2e/engines/*.c)
ALL_C := $(ALL_SOURCES) $(ENGINE_SOURCES) tests/coverage/counters.c \
         $(shell find $(wildcard $(LAYERS)) include tests -name '*.h')
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SSHD := build/sshd/usr/sbin/sshd
LINTERS := $(BUILD)/linters/bin
# How far clang-tidy's analyser follows each function. Its own default, 225000, takes several times as long.
ANALYSER_STEPS ?= 20000
TIDIED := $(BUILD)/tidy-$(ANALYSER_STEPS)
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_STEPS)

.PHONY: test test-full sanitized unit-sanitized e2e e2e-sanitized cases-under-salt salt
.PHONY: lint lint-layout lint-python lint-manual lint-tested tidy manual bench

# Salt is slow, so each test that runs it does so beside one build or the other.
test:
	$(MAKE) --jobs=2 --output-sync=recurse unit unit-sanitized
	$(MAKE) e2e CHOSEN="-m '(once or not salt) and not full'"
	$(MAKE) e2e-sanitized

test-full: test
	$(MAKE) e2e CHOSEN="-m full"
	$(MAKE) cases-under-salt

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' everything

unit-sanitized: sanitized
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' unit

e2e: everything $(SSHD)
	BRINE_BUILD=$(BUILD) $(PYTEST) $(CHOSEN)

# Salt's older releases are slow to start, and reach no code of Brine's that its latest does not.
e2e-sanitized: sanitized $(SSHD)
	BRINE_BUILD=$(BUILD)/sanitized $(PYTEST) -m 'not once and not full'

# Shows that what the cases expect is what Salt does.
cases-under-salt: $(REFERENCE)/salt
	$(PYTEST) --under=salt tests/cases

salt: $(SALT_RELEASES:%=$(SALT_HOME)/%/bin/salt)

$(REFERENCE)/salt:
	scripts/install-salt $(REFERENCE:/bin=) $(firstword $(SALT_RELEASES))

$(SALT_HOME)/%/bin/salt: | $(REFERENCE)/salt
	scripts/install-salt $(SALT_HOME)/$* $* $(abspath $(REFERENCE:/bin=))

# Only unpacked, since installing it would open this machine to logins. Without it, its tests are skipped.
$(SSHD):
	mkdir -p build/sshd
	-cd build/sshd && apt-get -qq -o APT::Sandbox::User=root download openssh-server && dpkg --extract *.deb .

bench:
	$(MAKE) bench-commands
	$(MAKE) bench-master
	$(MAKE) bench-fleet
	$(MAKE) bench-scaling
	$(MAKE) bench-profiles
	$(MAKE) bench-floors

bench-%: all $(TOOLS) $(REFERENCE)/salt
	BRINE_BUILD=$(BUILD) PYTHONPATH=tests/support $(PYTHON) -B tests/bench/$*.py $(REFERENCE)

lint: lint-layout lint-python lint-manual lint-tested tidy

lint-layout:
	clang-format --dry-run --Werror $(ALL_C)
	$(PYTHON) scripts/check_includes.py $(LAYERS)
	$(PYTHON) scripts/check_paths.py

lint-python: $(LINTERS)/mypy
	$(LINTERS)/ruff check --no-cache .
	$(LINTERS)/mypy --cache-dir=$(BUILD)/mypy scripts python examples

$(LINTERS)/mypy:
	$(PYTHON) -m venv $(BUILD)/linters
	$(LINTERS)/pip install --quiet --disable-pip-version-check 'ruff>=0.10,<1' 'mypy>=1.11,<2'

lint-manual: $(PROGRAMS) $(TOOLS)
	$(PYTHON) scripts/manual.py $(BUILD) --check
	mandoc -T lint -W warning man/*

manual: $(PROGRAMS) $(TOOLS)
	$(PYTHON) scripts/manual.py $(BUILD)

lint-tested: $(BUILD)/tools/list_functions
	$(PYTHON) scripts/check_tested.py $(BUILD)

format:
	clang-format -i $(ALL_C)

tidy: $(ALL_SOURCES:%.c=$(TIDIED)/%.ok)
	clang-tidy --quiet $(ENGINE_SOURCES) -- -std=c11 -Iinclude $(TIDY_FLAGS)

$(TIDIED)/%.ok: %.c .clang-tidy | $(PROVIDER_LISTS)
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $*.c -- $(LANGUAGE) $(TIDY_FLAGS)
	@touch $@

-include $(ALL_SOURCES:%.c=$(TIDIED)/%.d)
