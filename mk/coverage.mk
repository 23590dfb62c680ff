# The lines that the tests run. With CHOSEN, only those end-to-end tests and cases count.

COVERED := $(BUILD)/coverage
COUNTERS_DIR := $(abspath $(COVERED))/counters
COUNTERS := $(COVERED)/counters.o
# The processes of a program share their counters: see tests/coverage/counters.c.
COVERAGE_MAKE := $(MAKE) BUILD=$(COVERED) SALT_HOME=$(SALT_HOME) CFLAGS='-O0 -g1 --coverage -fprofile-update=atomic' \
                 LDFLAGS='$(abspath $(COUNTERS)) -Wl,--wrap=__gcov_init,-T,$(abspath tests/coverage/counters.ld)'

.PHONY: coverage

$(COUNTERS): tests/coverage/counters.c tests/coverage/counters.ld
	@mkdir -p $(@D)
	rm -f $(COVERED)/bin/* $(COVERED)/tools/* $(COVERED)/tests/*
	$(CC) $(ALL_CFLAGS) -DCOUNTERS_DIR='"$(COUNTERS_DIR)"' -c -o $@ $<

coverage: $(COUNTERS)
	+$(COVERAGE_MAKE) everything
	rm -rf $(COUNTERS_DIR) $(COVERED)/html
	find $(COVERED)/objects -name '*.gcda' -delete
	mkdir -m 777 $(COUNTERS_DIR) $(COVERED)/html
	+$(COVERAGE_MAKE) $(if $(CHOSEN),e2e,unit e2e CHOSEN="-m 'not full'")
	set -e; for program in $(patsubst $(BUILD)/%,$(COVERED)/%,$(PROGRAMS) $(TOOLS) $(UNITS)); do \
	    BRINE_COVERAGE_DUMP=1 $$program; done
	gcovr --root . --exclude tests/ --exclude $(BUILD)/ --json-summary $(COVERED)/summary.json \
	    --html-details $(COVERED)/html/index.html $(COVERED)/objects
	$(PYTHON) scripts/coverage_report.py $(COVERED)/summary.json
	@echo "Each line: $(COVERED)/html/index.html"
