/*
 * Jinja's Undefined: the value of a missing variable, attribute or item. It can be stored, passed and
 * tested. A strict one fails at any other use; a lenient one also prints, loops and counts as empty.
 */
#pragma once

#include "render/jinja/object.h"

/* These are strict, unless the option allow_undefined is set. */
NEVER_NULL struct value *undefined_name(struct render *render, const struct value *name);
NEVER_NULL struct value *undefined_member(struct render *render, const struct value *owner,
                                          const struct value *key);
NEVER_NULL struct value *undefined_because(struct render *render, const char *reason);

NEVER_NULL struct value *undefined_lenient(struct render *render, const char *reason);

bool undefined_is(const struct value *value);
/* Fails, saying what is missing, for a strict undefined value. */
bool undefined_check(struct render *render, const struct value *value);
/* The same for a lenient one too. */
bool undefined_refuse(struct render *render, const struct value *value);
