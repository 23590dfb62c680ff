/* The users who are logged in, from utmp. */
#pragma once

#include "common/value/value.h"

/* A list of {name, terminal, host, started, pid}. */
NEVER_NULL struct value *logins_list(struct arena *arena);
