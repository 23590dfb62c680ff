/* Deciding what becomes of a key that a minion offers, and recording that in pki_dir. */
#pragma once

#include "common/config/config.h"

enum verdict {
    VERDICT_ACCEPT,
    VERDICT_PEND,
    VERDICT_REJECT,
    VERDICT_DENY, /* another key holds the id */
    VERDICT_FULL,
};

struct applicant {
    const char *id;
    struct bytes pem;           /* normalised */
    const struct value *grains; /* that it offers for autosign_grains_dir, or NULL */
};

bool verdict_reach(struct arena *arena, const struct config *config, const struct applicant *applicant,
                   enum verdict *verdict, struct error *err);
