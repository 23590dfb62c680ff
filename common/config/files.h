/* Reading a role's main file and all that it includes into one map. */
#pragma once

#include "common/config/config.h"

struct config_files {
    struct value *settings;
    struct value *places; /* for each setting, "FILE, line N" of the last place that gave it */
    struct value *remarks;
    struct value *problems; /* as in struct config_source; the caller sets it */
};

/* A missing main file reads as an empty one. */
bool config_files_read(struct arena *arena, enum role role, const char *main_file, struct config_files *files,
                       struct error *err);
