/*
 * The interface of a beacon: a check of its settings, and a poll that reports events. Each other file here
 * is one beacon.
 */
#pragma once

#include "common/registry/call.h"

struct beacon_poll {
    struct arena *arena;
    const struct config *config;
    const struct value *settings; /* a map, without the keys that every beacon takes */
    struct value *memory;         /* a map that the beacon keeps from one poll to the next */
    struct value *events;
    void *state;            /* from `open` */
    bool awaits_descriptor; /* set by a poll if no poll is needed until the descriptor is readable */
    struct error *err;
};

struct beacon_type {
    const char *name;
    const char *const *keys; /* ends with NULL; or NULL if the keys are the operator's */
    bool (*check)(struct arena *arena, const struct value *settings, struct error *err);
    bool (*poll)(struct beacon_poll *poll);
    bool may_block; /* so each poll is made in a child process */
    /*
     * Optional: makes state that lasts as long as `arena`, and a descriptor that is readable when a poll is
     * due.
     */
    void *(*open)(struct arena *arena, const struct value *settings, int *fd, struct error *err);
};

#define BEACON_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Ends with NULL. */
extern const struct beacon_type *const beacon_types[];
/* NULL if no built-in beacon has the name. */
const struct beacon_type *beacon_type_named(const char *name);

/* One entry of `beacons`, checked. */
struct beacon_setup {
    const struct beacon_type *type; /* NULL for a beacon in Python */
    const struct value *settings;
    double interval; /* 0 if none is given */
    bool enabled;
    bool runs_once;
    bool yields_to_states;
    const char *module;
};

bool beacon_setup_parse(struct arena *arena, const struct config *config, const char *name,
                        const struct value *entry, struct beacon_setup *setup, struct error *err);

/* Reports an event, and returns its data to be filled in. `tag` follows salt/beacon/ID/NAME/. */
NEVER_NULL struct value *beacon_event(struct beacon_poll *poll, const char *tag);

/* A call without arguments, grains or pillar, for the functions in system/. Its errors are the poll's. */
NEVER_NULL struct call *beacon_call(struct beacon_poll *poll, const char *name);

/* A number, also from text, with or without a percent sign; or NAN. */
double beacon_number(const struct value *value);
/* A setting that is true unless it is given as false. */
bool beacon_unless_off(const struct value *settings, const char *key);
/* Checks that `key` is a map of maps, which have no keys but `inner_keys`. */
bool beacon_check_table(struct arena *arena, const struct value *settings, const char *key,
                        const char *const *inner_keys, struct error *err);
