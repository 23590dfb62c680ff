/*
 * High data, which is what SLS files declare: {ID: {module: [arguments and the function's name]}}, with
 * __sls__ and __env__ beside the modules. Until high_finish, __extend__ and __exclude__ lie beside the IDs.
 */
#pragma once

#include "highstate/session.h"

/* Whether a key is an ID or a module, rather than one of the compiler's own. */
bool high_is_declared(const struct value *key);

/* One ID's body with each module.function taken apart, or NULL after an error. `sls` is for errors. */
struct value *high_declaration(struct session *session, struct entry written, const char *sls);
/* The first of a module's arguments that sets `key`, or NULL. */
struct value *high_argument(const struct value *arguments, const struct value *key);

/* The list under __extend__ or __exclude__, made if need be. */
NEVER_NULL struct value *high_pending(struct value *high, const char *key);
/* Adds what an SLS lists under `exclude`. */
void high_exclude(struct session *session, struct value *high, const struct value *items);

/* The high data with what it extends and excludes carried out. */
NEVER_NULL struct value *high_finish(struct session *session, struct value *high);
