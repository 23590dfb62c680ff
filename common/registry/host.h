/* The machine as a function sees it. One lasts for a job, a command, or the compiling of one pillar. */
#pragma once

#include "common/config/config.h"

struct fileserver;
struct registry;
struct uplink;

struct host {
    struct arena *arena; /* lives as long as the host: for new grains, a new pillar, and caches */
    const struct config *config;
    const struct registry *functions; /* the execution functions, which templates and states call too */
    struct value *grains;
    struct value *pillar;
    const struct value *job;   /* the publication being served, or NULL */
    struct uplink *uplink;     /* the way to the master (transport/client/uplink.h), or NULL without one */
    int call_depth;            /* functions under way, each called by the one before */
    struct fileserver *files;  /* for the file client (fileserver/client.h), which makes it when needed */
    bool compiling_pillar;     /* then `pillar` is only what has been compiled so far */
    const struct value *state; /* during a state run, the low data of the state at hand; otherwise NULL */
    struct value *memo;        /* during a state run, a map for what its functions remember; otherwise NULL */
    struct value *findings;    /* likewise, but emptied whenever a state may have changed the machine */
    const struct value *plan;  /* likewise, the low data of all its states, to ask about many at once */
    const struct value
        *resource; /* {type, id} of the one that the function is for, whose grains these are; or NULL */
    /* Shows a state's start or end on this process's terminal (highstate/progress.h); or NULL. */
    void (*show_step)(const char *minion, const struct value *step);
    /* While names or code that a job's or a command's caller gave are run: that call's host (limits.h). */
    const struct host *caller;
    int retcode;                       /* of the function that registry_call ran last */
    const struct config *usual_config; /* during a state run, `config` without the run's options; or NULL */
    /* If the outermost runner may leave results in the job cache (cluster/placeholder.h); or NULL. */
    const char *placeholder_mark;
    bool has_placeholders;
};
