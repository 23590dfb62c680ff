# make            the programs, in build/bin
# make test       unit and end-to-end tests, plain and under ASan and UBSan
# make lint       layout, static analysis, and the direction of includes
# make coverage   the lines that the tests run, for each directory
# make bench      Brine beside Salt: each of tests/bench is bench-NAME
# make fuzz       libFuzzer on each parser, for FUZZ_SECONDS
# make compile_commands.json
# make install    honours PREFIX and DESTDIR, as does uninstall
# make dist, deb  a source archive, and Debian's packages from it

VERSION := 0.2.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2

# A directory includes only from itself and those before it.
LAYERS := common crypto transport supervisor store auth fileserver cluster render pillar highstate system \
          modules workers cli

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef \
            -Wwrite-strings -Wno-missing-field-initializers $(if $(WERROR),-Werror)
LANGUAGE := -std=c11 -D_GNU_SOURCE -DBRINE_VERSION='"$(VERSION)"' -I. -I$(BUILD)/generated
# Control-flow protection has another flag on each architecture.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
FLOW_x86_64 := -fcf-protection
FLOW_aarch64 := -mbranch-protection=standard
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection $(FLOW_$(MACHINE))
ALL_CFLAGS := $(LANGUAGE) $(WARNINGS) $(HARDENING) -ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
# The tables' relocations are a fifth of a program unless they are packed, which needs glibc 2.36.
PACKED := $(shell grep -qs GLIBC_ABI_DT_RELR $$($(CC) -print-file-name=libc.so.6) && echo -Wl,-z,pack-relative-relocs)
# --as-needed keeps each library out of the programs that do not call it. Engines in C call brine_*.
ALL_LDFLAGS := -pie -Wl,--as-needed,--gc-sections,-z,relro,-z,now,-z,noexecstack \
               '-Wl,--export-dynamic-symbol=brine_*' $(PACKED) $(LDFLAGS)
# libcrypto looks up thousands of its own symbols at each start, in each library that comes before it.
LIBRARIES := -lcrypto -lev -lmpack -lyaml -lyajl -lpcre2-8 -lbsd -lz -lmd -lseccomp -lm

# Without libraft, a master refuses cluster_id. `make RAFT=` builds it so on purpose.
RAFT ?= $(shell pkg-config --libs 'raft >= 0.22.1' 'raft < 0.23' 2>/dev/null)
LIBRARIES += $(RAFT)
LEFT_OUT := $(if $(RAFT),workers/no_cluster.c,\
                 workers/cluster/% cluster/raft/% tests/unit/test_raft% tests/unit/raft% tests/fuzz/cluster.c)

SOURCES := $(filter-out $(LEFT_OUT),$(sort $(shell find $(wildcard $(LAYERS)) -name '*.c')))
MAINS := $(wildcard cli/brine*.c)
PROGRAMS := $(MAINS:cli/%.c=$(BUILD)/bin/%)
ARCHIVE := $(BUILD)/libbrine.a
UNIT_SOURCES := $(filter-out $(LEFT_OUT),$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_% $(LEFT_OUT),$(wildcard tests/unit/*.c))
UNITS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/tests/%)
# Programs that tests and the manual's generator drive; they are not installed.
TOOL_SOURCES := $(wildcard tests/tools/*.c)
TOOLS := $(TOOL_SOURCES:tests/tools/%.c=$(BUILD)/tools/%)
FUZZ_SOURCES := $(filter-out $(LEFT_OUT),$(wildcard tests/fuzz/*.c))
ALL_SOURCES := $(SOURCES) $(UNIT_SOURCES) $(UNIT_SUPPORT) $(TOOL_SOURCES) $(FUZZ_SOURCES)
# The programs look for these beside their own directory.
PYTHON_FILES := $(addprefix $(BUILD)/lib/brine/,$(shell find python -name '*.py'))
# Each DIR/NAME.c here, but for the INTERFACES, is a module or a provider: adding the file registers it.
PROVIDER_DIRS := auth/eauth fileserver/backends pillar/ext system/pkg/managers system/service/managers \
                 $(addprefix modules/,beacons exec returners runners states wheel)
INTERFACES := auth/eauth/eauth.c modules/beacons/beacon.c
PROVIDER_LISTS := $(PROVIDER_DIRS:%=$(BUILD)/generated/%.inc)

objects = $(1:%.c=$(BUILD)/objects/%.o)

.PHONY: all provider-lists everything unit clean format FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(PYTHON_FILES)

provider-lists: $(PROVIDER_LISTS)

everything: $(ARCHIVE) all $(UNITS) $(TOOLS)

$(BUILD)/objects/%.o: %.c | $(PROVIDER_LISTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# A list is rewritten only when it changes, so that nothing is compiled again for it.
$(PROVIDER_LISTS): $(BUILD)/generated/%.inc: FORCE
	@mkdir -p $(@D)
	@list=$$(printf 'PROVIDER(%s)\n' $(sort $(basename $(notdir $(filter-out $(INTERFACES),$(wildcard $*/*.c)))))); \
	    echo "$$list" | cmp -s - $@ || echo "$$list" >$@

$(ARCHIVE): $(call objects,$(filter-out $(MAINS),$(SOURCES)))
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/bin/%: $(BUILD)/objects/cli/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/lib/brine/%.py: %.py
	@install -D -m 644 $< $@

$(BUILD)/tools/%: $(BUILD)/objects/tests/tools/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/tools/swarm: ALL_LDFLAGS += -Wl,--wrap=rsa_verify

$(BUILD)/tests/%: $(BUILD)/objects/tests/unit/%.o $(call objects,$(UNIT_SUPPORT)) $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(ARCHIVE) $(LIBRARIES) -lcmocka

$(BUILD)/tests/test_fuzz: $(call objects,$(filter-out %/entry.c,$(FUZZ_SOURCES)))

unit: $(UNITS)
	@set -e; for unit in $^; do echo $$unit; $$unit; done

# For clangd and other editors' tools.
compile_commands.json: $(PROVIDER_LISTS) FORCE
	@$(PYTHON) scripts/compile_commands.py $(ALL_SOURCES) -- $(CC) $(LANGUAGE) $(WARNINGS) >$@

clean:
	rm -rf $(BUILD)

-include $(ALL_SOURCES:%.c=$(BUILD)/objects/%.d)
include mk/check.mk
include mk/coverage.mk
include mk/fuzz.mk
include mk/install.mk
