/* One engine's worker, as each kind of engine sees it. */
#pragma once

#include "common/registry/module.h"
#include "workers/common/grains_pillar_copy.h"

struct engine {
    struct worker *worker;
    struct arena *arena; /* lasts until the engine has stopped */
    const char *module;
    const char *path;                /* of its file, or NULL */
    const struct value *settings;    /* a map */
    struct call bound;               /* for a kind with `params`: the settings, for call_cstring and so on */
    struct grains_pillar_copy *copy; /* NULL unless its kind calls functions */
};

struct engine_kind {
    const char *name;
    const struct param *params; /* NULL if the settings are not checked */
    /* Returns the state that the other two are given. */
    void *(*start)(struct engine *engine, struct error *err);
    void (*stop)(void *state);
    void (*refreshed)(void *state); /* the options, grains or pillar have changed; or NULL */
    bool calls_functions;
    bool awaits_pillar; /* for a few seconds, before it starts */
};

extern const struct engine_kind engine_native, engine_python, engine_reactor, engine_script, engine_test,
    engine_webhook;

/* `data` is still packed, since most events are not wanted. */
typedef void engine_heard(void *owner, const char *tag, struct bytes data);

/* From now on, every event on this daemon's bus. An engine has one listener. */
void engine_listen(struct engine *engine, engine_heard *heard, void *owner);
/* Each takes a map. The first is for this daemon's bus; the second for the master's, as event.send is. */
bool engine_fire(struct engine *engine, const char *tag, const struct value *data, struct error *err);
bool engine_send(struct engine *engine, const char *tag, const struct value *data, struct error *err);
