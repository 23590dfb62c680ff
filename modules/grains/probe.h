/* Reading the machine's files for the core grains. An unreadable file counts as missing. */
#pragma once

#include "common/config/config.h"

struct probe {
    struct arena *arena;
    const struct config *config;
    const char *root; /* before every path: empty, or a directory of sample files */
    struct value *grains;
};

bool probe_exists(const struct probe *probe, const char *path);
/* Without white space at its ends, and with a space for each NUL. NULL if it cannot be read. */
const char *probe_read(const struct probe *probe, const char *path);
bool probe_contains(const struct probe *probe, const char *path, const char *text);
/* The paths that match, sorted, without the root. */
struct value *probe_glob(const struct probe *probe, const char *pattern);
/* Lines of the form KEY<separator>VALUE as a map of texts, without quotes. The first of equal keys wins. */
struct value *probe_fields(const struct probe *probe, const char *path, const char *separator);
/* The parts of `text` between any of `separators`, without empty ones. `text` may be NULL. */
struct value *probe_split(const struct probe *probe, const char *text, const char *separators);

/* Sets a grain, unless `text` is NULL. */
void probe_set(const struct probe *probe, const char *grain, const char *text);
/* A grain that an earlier detector has set, or empty text. */
const char *probe_get(const struct probe *probe, const char *grain);
