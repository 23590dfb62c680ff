/*
 * Replay protection for requests between two Brines. A master gives each connection a random number, both
 * ends count the sealed requests on it, and a request's nonce ends in the two.
 */
#pragma once

#include "common/value/value.h"

/* Between the random part of a nonce and the challenge. */
#define CHALLENGE_MARK "/"

struct challenge {
    char random[16];
    uint64_t count;
    bool is_set;
};

/* For the master. Returns the note that tells the minion. */
struct value *challenge_renew(struct challenge *challenge, struct arena *arena);
void challenge_take(struct challenge *challenge, const struct value *note);

/* For the next sealed request. Empty if none is set, which no master that sets them accepts. */
const char *challenge_next(struct challenge *challenge, struct arena *arena);
