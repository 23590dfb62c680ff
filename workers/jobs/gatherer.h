/* The minion's grains. Those that are detected or custom are gathered in a child, since that may be slow. */
#pragma once

#include "supervisor/worker.h"

struct gatherer;

/* `failure` is NULL if the grains are new, and has otherwise been logged. */
typedef void gatherer_done(void *context, bool changed, const char *failure);

struct gatherer_events {
    void (*ready)(void *owner);   /* once */
    void (*changed)(void *owner); /* by a later gathering */
};

/* Starts to gather. It fails if the grains file cannot be read. */
struct gatherer *gatherer_new(struct worker *worker, const struct gatherer_events *events, void *owner,
                              struct error *err);
/* Those who wait are told that it failed. */
void gatherer_free(struct gatherer *gatherer);

/* Until they are ready, only those from the grains file and the option. They last until the next change. */
NEVER_NULL const struct value *gatherer_grains(const struct gatherer *gatherer);
/* While the first gathering is slow, the custom grains' last good values make them so. */
bool gatherer_is_ready(const struct gatherer *gatherer);
/* Calls `done` once the first gathering has ended, which may be at once. */
void gatherer_after_first(struct gatherer *gatherer, gatherer_done *done, void *context);

/* Calls `done`, which may be NULL, after a gathering that starts after this call. */
void gatherer_refresh(struct gatherer *gatherer, gatherer_done *done, void *context);
/* Takes up the grains file and the option at once. On failure the old ones stay. */
bool gatherer_reread(struct gatherer *gatherer, struct error *err);
