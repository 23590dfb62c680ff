/* Deciding what becomes of a key that a minion offers, and recording that. */
#pragma once

#include "store/pki/keys.h"

enum verdict {
    VERDICT_ACCEPT,
    VERDICT_PEND,
    VERDICT_REJECT,
    VERDICT_DENY, /* another key holds the id */
    VERDICT_FULL,
    VERDICT_CROWDED, /* a new key, in a folder that has max_pending_keys */
};

struct applicant {
    const char *id;
    struct bytes pem;           /* normalised */
    const struct value *grains; /* that it offers for autosign_grains_dir, or NULL */
};

/* A verdict, and the move of the applicant's key that it takes. KEY_STATE_COUNT is no folder. */
struct ruling {
    enum verdict verdict;
    enum key_state from;
    enum key_state to;
    bool replaces; /* under open_mode: the id's key is another than the applicant's */
};

/* Changes no key. */
bool verdict_weigh(struct arena *arena, const struct config *config, const struct applicant *applicant,
                   struct ruling *ruling, struct error *err);
/* Weighs and records, for a master that is in no cluster. */
bool verdict_reach(struct arena *arena, const struct config *config, const struct applicant *applicant,
                   enum verdict *verdict, struct error *err);
