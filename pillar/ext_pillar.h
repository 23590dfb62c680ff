/* External pillars: the sources that ext_pillar names. Each file in ext/ is a built-in one. */
#pragma once

#include "pillar/compiler.h"

struct ext_pillar {
    const char *name;
    /* The data to merge over `pillar`, the pillar so far. `settings` is what the option has under `name`. */
    struct value *(*read)(struct compiler *compiler, const struct value *settings, const struct value *pillar,
                          struct error *err);
    bool matches;    /* it chooses its data by targets or selectors, in compiler->pillar_to_match */
    bool overwrites; /* its data replaces the keys so far, whatever the merging strategy */
};

/* A source's one setting, which may be given alone, in a list, or by name. */
const struct value *ext_pillar_sole_setting(const struct value *settings, const char *name);

/* The sources that have a part in this pillar, in order, each as {name: settings}. */
NEVER_NULL struct value *ext_pillar_sources(struct compiler *compiler);
/* Whether that source looks at compiler->pillar_to_match. */
bool ext_pillar_matches(const struct value *source);
void ext_pillar_merge(struct compiler *compiler, const struct value *one, struct value *pillar);
/* Built in, or custom. */
bool ext_pillar_exists(struct host *host, const char *name);
