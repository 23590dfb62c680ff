/* The machine as a function sees it. A host lasts for a job, a command, or the compiling of one pillar. */
#pragma once

#include "common/config/config.h"

struct fileserver;
struct registry;
struct uplink;

/* The state run that a function is called from. Outside a run, every field is NULL. */
struct state_run {
    const struct value *low;      /* the low data of the current state */
    const struct value *lowstate; /* the low data of all states, to ask about many at once */
    struct value *context;        /* Salt's __context__: a map that lasts for the run */
    struct value *cache;          /* a map that is emptied whenever a state may have changed the machine */
    const struct config *usual_config; /* the host's `config` without the run's options */
};

/* Make one with host_init. A copy with other grains or another `run` is a host too. */
struct host {
    struct arena *arena; /* lives as long as the host: for new grains, a new pillar, and caches */
    const struct config *config;
    const struct registry *functions; /* the execution functions, which templates and states call too */
    struct value *grains;
    struct value *pillar;
    const struct value *job; /* the publication being served, or NULL */
    /* The {type, id} of the resource that the function is for, whose grains these are; or NULL. */
    const struct value *resource;
    struct uplink *uplink; /* the way to the master (transport/client/uplink.h), or NULL without one */
    struct state_run run;
    bool compiling_pillar; /* then `pillar` is only what has been compiled so far */

    int call_depth; /* functions under way, each called by the one before */
    int retcode;    /* of the function that registry_call ran last */
    /* While names or code that a job's or a command's caller gave are run: that call's host (limits.h). */
    const struct host *caller;

    struct fileserver *files; /* for the fileclient (fileserver/client.h), which makes it when needed */
    /* Shows a state's start or end on this process's terminal (highstate/progress.h); or NULL. */
    void (*show_step)(const char *minion, const struct value *step);
    /* If the outermost runner may leave results in the job cache (cluster/placeholder.h); or NULL. */
    const char *placeholder_mark;
    bool has_placeholders;
};

/* The fields of a new host. The first three must be set; grains and pillar are empty unless they are. */
struct host_spec {
    struct arena *arena;
    const struct config *config;
    const struct registry *functions;
    struct value *grains;
    struct value *pillar;
    const struct value *job;
    const struct value *resource;
    struct uplink *uplink;
    int call_depth; /* of the function that makes the host, so that recursion through it is bounded */
};

struct host host_init(struct host_spec spec);
