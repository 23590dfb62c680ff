/* pkg.installed and pkg.latest. */
#pragma once

#include "system/pkg/pkg_spec.h"

struct value *pkg_installed(struct call *call);
struct value *pkg_latest(struct call *call);

/* A failed result with the manager's error. `doing` is a word such as "installing". */
struct value *pkg_problem(const struct call *call, const char *doing, const struct value *changes);
