# make fuzz, or make fuzz-NAME for one target. It needs clang and libclang-rt-dev.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS := zmtp frames envelopes jinja targets formats $(if $(RAFT),cluster)
FUZZ_BUILD := $(BUILD)/fuzz
# Clang does not define the macro by which arenas know to make each allocation visible to ASan.
FUZZ_CFLAGS = $(SANITIZE) -fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__
# A template may use all that docs/limits.md allows it, which is slow and large under ASan.
FUZZ_FLAGS := -max_len=4096 -timeout=300 -rss_limit_mb=6000 -print_final_stats=1

.PHONY: fuzz fuzz-build

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-build:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ_BUILD)/fuzzer

$(BUILD)/fuzzer: $(call objects,$(FUZZ_SOURCES) tests/unit/flaky_disk.c) $(ARCHIVE)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

fuzz-%: fuzz-build
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	FUZZ_TARGET=$* FUZZ_CORPUS=$(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/fuzzer $(FUZZ_FLAGS) \
	    -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$*
