/* Storing the files that minions push to the master, by cp.push. */
#pragma once

#include "common/config/config.h"

/*
 * Stores one piece under cachedir/minions/ID/files. `load` is a _file_recv request, and `id` its verified
 * sender. An older file stays as it is until the last piece has come.
 */
bool upload_receive(struct arena *arena, const struct config *config, const char *id,
                    const struct value *load, struct error *err);
/* Whether it is the last piece of a large file, which is then synced. */
bool upload_takes_long(struct arena *arena, const struct config *config, const struct value *load);
