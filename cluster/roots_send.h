/* Sending this member's roots to others: a manifest, then the files that each wants, in pieces. */
#pragma once

#include "common/config/config.h"

struct roots_order {
    const struct value *channels; /* a list; NULL for all */
    const struct value *peers;    /* a list; NULL for every other member */
    bool prune;
};

/* {peer: {ok, files, bytes, error?}}. It fails only if this member cannot begin. */
struct value *roots_send(struct arena *arena, const struct config *config, const struct roots_order *order,
                         struct error *err);
/* For a member that joins, and is named by `body`. The result has `is_empty` if there is no file here. */
struct value *roots_serve_joiner(struct arena *arena, const struct config *config, const struct value *body,
                                 struct error *err);
