/* The minion's grains. The detected and custom grains are gathered in a child, since that may be slow. */
#pragma once

#include "supervisor/worker.h"

struct grains_loader;

/* `failure` is NULL if the grains are new, and has otherwise been logged. */
typedef void grains_loader_done(void *context, bool changed, const char *failure);

struct grains_loader_events {
    void (*ready)(void *owner);   /* once */
    void (*changed)(void *owner); /* by a later gathering */
};

/* Starts to gather. It fails if the grains file cannot be read. */
struct grains_loader *grains_loader_new(struct worker *worker, const struct grains_loader_events *events,
                                        void *owner, struct error *err);
/* Pending `done` callbacks get a failure. */
void grains_loader_free(struct grains_loader *loader);

/*
 * Until the grains are ready, only the grains file's and the option's. The result lasts until the next
 * change.
 */
NEVER_NULL const struct value *grains_loader_grains(const struct grains_loader *loader);
/* If the first gathering is slow, the custom grains' last good values make the grains ready. */
bool grains_loader_is_ready(const struct grains_loader *loader);
/* Calls `done` once the first gathering has ended, which may be at once. */
void grains_loader_after_first(struct grains_loader *loader, grains_loader_done *done, void *context);

/* Calls `done`, which may be NULL, after a gathering that starts after this call. */
void grains_loader_refresh(struct grains_loader *loader, grains_loader_done *done, void *context);
/* Rereads the grains file and the option at once. On failure the old grains stay. */
bool grains_loader_reread(struct grains_loader *loader, struct error *err);
