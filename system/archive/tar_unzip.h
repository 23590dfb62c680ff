/* Running the programs tar and unzip, for the options that Brine does not implement. */
#pragma once

#include "system/archive/unpack.h"

/* Lists the members as tar would extract them. Only names, types and targets are known. */
bool tar_list(struct call *call, struct unpack_job *job);
bool tar_unzip_extract(struct call *call, const struct unpack_job *job, const char *dir);

/* For archivers that print names, which they would escape in the C locale. */
NEVER_NULL struct value *archiver_environment(struct arena *arena);
/* Passes `password`, which may be NULL, outside the arguments, which every user can see. */
NEVER_NULL struct value *unzip_environment(struct arena *arena, const char *password);
