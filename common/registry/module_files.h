/*
 * The names of Salt's module files. Its options use them, and they can differ from the name that a module is
 * called by.
 */
#pragma once

#include "common/value/value.h"

/* Whether `names`, a list, has the module or a file of Salt's that gives it. */
bool module_is_listed(const struct value *names, struct bytes module);
/* Whether Brine's own module does what that file of Salt's does. */
bool module_stands_for(struct bytes module, const char *file);
