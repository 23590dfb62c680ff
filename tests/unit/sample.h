/* Values for tests: written as YAML, or drawn from a seed. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/value/value.h"

/* A test whose `*state` is an arena of its own. */
#define SAMPLE_TEST(test) cmocka_unit_test_setup_teardown(test, sample_setup, sample_teardown)
int sample_setup(void **state);
int sample_teardown(void **state);

NEVER_NULL struct value *sample_yaml(struct arena *arena, const char *yaml);
/* `open` `count` times, then `middle`, then `close` `count` times. */
struct bytes sample_nested(struct arena *arena, const char *open, const char *middle, const char *close,
                           size_t count);

/* The same in every run. */
uint64_t sample_number(void);
/* Any data that JSON can hold, at most `depth` containers deep. */
NEVER_NULL struct value *sample_value(struct arena *arena, int depth);
/* A copy with a few bytes changed, in memory of exactly its size. */
struct bytes sample_damage(struct arena *arena, struct bytes original);

/* In place of cmocka's skip(). In CI, which has all that the tests need, it fails the test. */
void sample_skip(const char *reason);

void sample_assert_repr(const struct value *value, const char *expected);
void sample_assert_contains(const char *text, const char *part);
