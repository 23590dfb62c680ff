/*
 * state.pause, state.resume and state.soft_kill: a file for each job in cachedir/state_pause, as Salt keeps
 * them.
 */
#pragma once

#include "common/registry/host.h"

/* In place of a state's ID. */
#define PAUSE_EVERY_STATE "__all__"

/* {a state's ID: {duration?, kill?}}; empty if the job has none. */
struct value *pause_read(struct arena *arena, const struct config *config, const char *jid,
                         struct error *err);
/* With no orders, it removes the file. */
bool pause_write(const struct config *config, const char *jid, const struct value *orders, struct error *err);

/* Waits while the host's job is paused at that state. False if the run is to end before it. */
bool pause_wait(const struct host *host, const char *id);
/* For the end of a run. */
void pause_forget(const struct host *host);
