/* Reading a function's arguments as the machine's programs and files need them. */
#pragma once

#include "common/registry/call.h"

/* An argument as text, or NULL if it is None or empty. */
const char *argument_text(const struct call *call, const char *name);
/*
 * Whether the state has the argument without a value, as a template may leave it. Binding has put the
 * default there.
 */
bool argument_is_blank(const struct call *call, const char *name);
/* A list of texts, from a list or from text with commas. */
NEVER_NULL struct value *argument_strlist(const struct call *call, const char *name);

/* For code that serves several functions. A parameter that the function lacks counts as None. */
bool declared_bool(const struct call *call, const char *name);
/* As argument_text. */
const char *declared_text(const struct call *call, const char *name);
/* As call_names, but NULL for None. */
struct value *declared_names(const struct call *call, const char *name);
