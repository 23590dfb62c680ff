/* Reading the mine, as the option mine_get and each entry's allow_tgt permit. */
#pragma once

#include "store/mine.h"

struct mine_query {
    const char *reader; /* the minion that asks, or NULL for the operator */
    const struct value *tgt;
    const char *tgt_type;
    const struct value *names; /* a list, or text with commas */
};

/* {minion: data}, or for several names {name: {minion: data}}. */
struct value *mine_read(struct arena *arena, const struct config *config, const struct mine_query *query,
                        struct error *err);
