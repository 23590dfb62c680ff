# Tests and static checks.

ALL_C := $(ALL_SOURCES) $(shell find $(wildcard $(LAYERS)) tests -name '*.h')
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: sanitized unit-sanitized tidy

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' everything

unit-sanitized: sanitized
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' unit

format:
	clang-format -i $(ALL_C)

tidy: $(ALL_SOURCES:%.c=$(BUILD)/tidy/%.ok)

# The object stands for the headers that the file includes.
$(BUILD)/tidy/%.ok: $(BUILD)/objects/%.o .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $*.c -- $(LANGUAGE) -fno-caret-diagnostics
	@touch $@
