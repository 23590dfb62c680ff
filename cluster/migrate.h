/* Importing a Salt master's cachedir/jobs, which is left as it is. */
#pragma once

#include "common/config/config.h"

struct migration {
    bool dry_run;
    int64_t migrated;
    int64_t skipped; /* unreadable, and logged */
    int64_t returns;
};

bool migrate_salt_jobs(const struct config *config, struct migration *migration, struct error *err);
