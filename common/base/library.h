/* A shared library that is loaded on first use, so that programs that never use it do not pay for it. */
#pragma once

#include "common/base/error.h"

struct library_symbol {
    const char *name;
    void **address;
};

/* Fills each address, in order: once the last is set, all are. */
bool library_load(const char *file, const struct library_symbol *symbols, size_t count, struct error *err);
