/* The sources that ext_pillar names. */
#pragma once

#include "pillar/compiler.h"

/* Those that have a part in this pillar, in order, each as {name: settings}. */
NEVER_NULL struct value *external_sources(struct compiler *compiler);
/* Whether one of them looks at compiler->pillar_to_match. */
bool external_matches(const struct value *source);
void external_merge(struct compiler *compiler, const struct value *one, struct value *pillar);
/* Built in, or custom. */
bool external_exists(struct host *host, const char *name);

/* What a source adds to the pillar so far. `settings` is what ext_pillar has under the source's name. */
typedef struct value *external_source(struct compiler *compiler, const struct value *settings,
                                      const struct value *pillar, struct error *err);

external_source external_file_tree;
external_source external_stack;

/* The names of the node groups that the minion is in. */
struct value *external_nodegroups_of(const struct compiler *compiler, struct error *err);
