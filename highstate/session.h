/* The context of compiling and running one state tree: its host, options and errors. */
#pragma once

#include "common/registry/registry.h"

struct session {
    struct arena *arena;
    struct host host;                    /* the caller's, with this run's options and pillar */
    const struct registry *states;       /* the state functions */
    const struct value *pillar_override; /* a map, or NULL */
    struct value *errors;                /* sentences; with any, nothing runs */
    struct value *rendered;              /* {saltenv: {sls: the name that its file was first read under}} */
    struct value *available;             /* {saltenv: its SLS names}, as far as they were asked for */
    struct value *(*load_grains)(struct arena *arena, const struct config *config, struct error *err);
    const struct value *master_options; /* empty if files do not come from a master */
    const struct value *excluded;       /* the high data that high_finish has left out */
    struct value *initialised;          /* the state modules whose mod_init is done, as a map's keys */
    struct value *matches;              /* of the top files, once a highstate has found them */
    bool is_forced;                     /* it goes on with a pillar that has errors */
    bool mocks;                         /* no state function is called */
};

/* The options are the minion's, under those that its master shares, under `options`. */
struct session *session_new(struct arena *arena, const struct host *host, const struct registry *states,
                            const struct value *options, struct error *err);

void session_error(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool session_failed(const struct session *session)
{
    return session->errors->count > 0;
}

/* A copy of `config` in which those of `options` that a minion has are set. */
const struct config *session_configure(struct arena *arena, const struct config *config,
                                       const struct value *options, struct error *err);
bool session_has_master(const struct session *session);
/* The answer to `load` as the request `cmd`; an empty map if files do not come from a master. */
struct value *session_ask_master(struct session *session, const char *cmd, struct value *load,
                                 struct error *err);
/* Replaces the session's pillar with one compiled now. */
bool session_fetch_pillar(struct session *session, struct error *err);
/* Fails if the session's pillar has errors, and the run is not forced. */
bool session_may_use_pillar(const struct session *session, struct error *err);
/* Both of those in turn. */
bool session_reload_pillar(struct session *session, struct error *err);
/* The minion's own pillar, whatever pillar= and pillarenv= this run or one around it was given. */
struct value *session_usual_pillar(struct session *session, struct error *err);
