/* A backend of the file server. Each file in backends/ is one, and ends in this struct. */
#pragma once

#include "fileserver/root.h"

/* Each function but `open` takes the state that `open` has returned. */
struct fileserver_backend {
    const char *name;
    const char *alias; /* another name in fileserver_backend, or NULL */
    /* The state lives in `arena`. NULL is a failure. */
    void *(*open)(struct arena *arena, const struct config *config, struct error *err);
    /*
     * `roots` becomes the environment's chain of directories, or NULL if the backend has no such environment.
     */
    bool (*roots)(void *state, struct arena *arena, const char *saltenv, enum blocking blocking,
                  struct root **roots, struct error *err);
    /* A sorted list of names. */
    struct value *(*environments)(void *state, struct arena *arena, struct error *err);

    /* A backend that keeps copies of remote sources has these three. They block. */
    bool (*has_remote)(void *state, const char *name);
    /* Fetches the remotes that the list names, or with NULL all. Appends a message for each that fails. */
    void (*update)(void *state, const struct value *names, struct value *failures);
    /* Deletes the copies. `cleared` is set if the backend has any remote. */
    bool (*clear_cache)(void *state, bool *cleared, struct error *err);
};
