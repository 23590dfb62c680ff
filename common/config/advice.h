/* The remarks of --check-config about a configuration that is valid. */
#pragma once

#include "common/config/config.h"

/*
 * A list of sentences: the remarks, with each unused option told apart: one that a template or a module
 * reads, Salt's, another role's, or unknown.
 */
NEVER_NULL struct value *config_advice(struct arena *arena, const struct config *config);

/* What `remarks` says of an entry in `unused`. */
struct value *config_unused_remark(struct arena *arena, enum role role, const char *name, const char *place);
