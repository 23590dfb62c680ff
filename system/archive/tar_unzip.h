/* The real tar and unzip, for the options that Brine does not know. */
#pragma once

#include "system/archive/unpack.h"

/* As tar would extract them. Only names, types and targets are known. */
bool tar_list(struct call *call, struct unpack_job *job);
bool tar_unzip_extract(struct call *call, const struct unpack_job *job, const char *dir);

/* For those that print names: in the C locale they would escape them. */
NEVER_NULL struct value *archiver_environment(struct arena *arena);
/* So that `password`, which may be NULL, is not among the arguments, which every user can see. */
NEVER_NULL struct value *unzip_environment(struct arena *arena, const char *password);
