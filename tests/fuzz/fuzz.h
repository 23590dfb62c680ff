/* Parsers under fuzzing. libFuzzer drives them through entry.c, and a seeded pass through test_fuzz.c. */
#pragma once

#include "common/value/value.h"

struct fuzz_target {
    const char *name;
    /* Appends inputs that the parser accepts. */
    void (*seed)(struct value *seeds);
    /* Returns whether the parser accepted the input. It aborts if a property is broken. */
    bool (*run)(struct arena *arena, struct bytes input);
};

/* It ends with NULL. */
extern const struct fuzz_target *const fuzz_targets[];

extern const struct fuzz_target zmtp_target;
extern const struct fuzz_target frames_target;
extern const struct fuzz_target envelopes_target;
extern const struct fuzz_target jinja_target;
extern const struct fuzz_target targets_target;
extern const struct fuzz_target formats_target;
/* A build without libraft lacks it, so its address may be NULL. */
extern const struct fuzz_target cluster_target __attribute__((weak));

#define FUZZ_REQUIRE(condition) fuzz_require(condition, #condition)
void fuzz_require(bool holds, const char *claim);

NEVER_NULL struct value *fuzz_yaml(struct arena *arena, const char *yaml);
/* For a target with several parsers, where the first byte chooses one. */
void fuzz_add_seed(struct value *seeds, size_t choice, struct bytes content);
size_t fuzz_take_choice(struct bytes *input, size_t choices);
/* These last as long as the process. */
NEVER_NULL struct config *fuzz_config(void);
NEVER_NULL struct rsa_key *fuzz_key(void);
