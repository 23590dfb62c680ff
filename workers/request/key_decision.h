/* Deciding what becomes of a key that a minion offers, and recording that. */
#pragma once

#include "store/pki/keys.h"

enum key_outcome {
    KEY_OUTCOME_ACCEPT,
    KEY_OUTCOME_PEND,
    KEY_OUTCOME_REJECT,
    KEY_OUTCOME_DENY, /* another key holds the id */
    KEY_OUTCOME_FULL,
    KEY_OUTCOME_CROWDED, /* a new key, in a directory that has max_pending_keys */
};

struct key_offer {
    const char *id;
    struct bytes pem;           /* normalised */
    const struct value *grains; /* that it offers for autosign_grains_dir, or NULL */
};

/* The outcome, and the move of the offered key that it requires. KEY_STATE_COUNT is no directory. */
struct key_decision {
    enum key_outcome outcome;
    enum key_state from;
    enum key_state to;
    bool replaces; /* under open_mode: the id's stored key differs from the offered key */
};

/* Decides, and changes no file. */
bool key_decision_make(struct arena *arena, const struct config *config, const struct key_offer *offer,
                       struct key_decision *decision, struct error *err);
/* Decides and moves the key's file, for a master that is in no cluster. */
bool key_decision_apply(struct arena *arena, const struct config *config, const struct key_offer *offer,
                        enum key_outcome *outcome, struct error *err);
