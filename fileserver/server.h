/* The file server: the files that salt:// URLs name, from the backends in fileserver_backend. */
#pragma once

#include "fileserver/root.h"

#define FILESERVER_NO_ENVIRONMENT "the file server has no environment '%.200s'"

struct fileserver;

/*
 * It lives as long as `arena`, and `config` must too. `chosen` is a list of backends to use in place of
 * fileserver_backend, or NULL; names that all start with "-" are taken away from it instead.
 */
struct fileserver *fileserver_new(struct arena *arena, const struct config *config,
                                  const struct value *chosen, struct error *err);
const struct config *fileserver_config(const struct fileserver *server);
bool fileserver_uses(const struct fileserver *server, const char *backend);

/*
 * For a missing file or environment, err->code is ENOENT. If NONBLOCKING, this and the next fail with
 * EWOULDBLOCK until the environment has been checked out.
 */
bool fileserver_open(struct fileserver *server, struct arena *arena, const char *saltenv, const char *name,
                     enum blocking blocking, struct served_file *file, struct error *err);
/*
 * An unknown environment is an error, as is whatever would leave the list incomplete. If NONBLOCKING, a large
 * tree fails with E2BIG.
 */
struct value *fileserver_list(struct fileserver *server, struct arena *arena, const char *saltenv,
                              enum listing kind, const char *prefix, enum blocking blocking,
                              struct error *err);
/* Does, or waits for, all that a backend must do before the environment can be read. */
bool fileserver_check_out(struct fileserver *server, struct arena *arena, const char *saltenv,
                          struct error *err);

/* Sorted. These two fail while a git remote has never been fetched. */
struct value *fileserver_environments(struct fileserver *server, struct arena *arena, struct error *err);
/* A map from each backend's name to its environments. */
struct value *fileserver_environments_by_backend(struct fileserver *server, struct arena *arena,
                                                 struct error *err);

bool fileserver_has_remote(const struct fileserver *server, const char *name);
/* Fetches the remotes that the list names, or with NULL all. Returns a message for each that failed. */
NEVER_NULL struct value *fileserver_update(struct fileserver *server, struct arena *arena,
                                           const struct value *names);
/* Deletes the copies of all remotes. Returns the names of the backends that had any. */
struct value *fileserver_clear_cache(struct fileserver *server, struct arena *arena, struct error *err);
