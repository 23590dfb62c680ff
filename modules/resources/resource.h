/*
 * Resource types: things without an agent that a minion manages. In each function, host->resource says which
 * resource is meant.
 */
#pragma once

#include "common/registry/module.h"
#include "common/registry/registry.h"

struct resource_type {
    const char *name;
    /* The ids, from resource_settings. The host's resource has no id yet. */
    struct value *(*discover)(struct host *host, struct error *err);
    struct value *(*grains)(struct host *host, struct error *err);
    struct registry functions;
};

extern const struct resource_type resource_dummy;
extern const struct resource_type resource_ssh;

/* {type: its settings}, from the pillar; or NULL. */
const struct value *resources_declared(const struct config *config, const struct value *pillar);
/* The settings of the host's resource type. */
const struct value *resource_settings(const struct host *host);

/* These two serve built-in types and types in Python. */
struct value *resource_discover(struct host *host, struct error *err);
struct value *resource_grains(struct host *host, struct error *err);
/* As registry_run. A resource has its type's functions, and a few of the minion's that only read. */
struct outcome resource_run(struct host *host, const char *name, const struct value *arguments);
