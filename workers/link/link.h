/* What the link's parts share. */
#pragma once

#include "supervisor/worker.h"
#include "transport/ipc/ipc.h"
#include "workers/link/master.h"

struct link {
    struct worker *worker;
    const struct config *config;
    struct minion_key *key;
    struct ipc *jobs;
    struct event_sender *events;

    struct master **masters;
    size_t master_count;
    struct arena *settings_arena;
    const struct value *settings; /* the options that the masters were made with */
    struct timer failback;

    TAILQ_HEAD(, relayed) waiting; /* requests, until a master is there */
    struct courier *courier;
    struct herald *herald;
    struct autosign *autosign;
    size_t jobs_received;
    size_t jobs_dropped;
    size_t copies_lost; /* of events and mines, for further masters */
};

/* masters.c: which masters to be connected to. */
void masters_init(struct link *link);
/* Makes them, or after a reload makes them anew if their options have changed. */
bool masters_configure(struct link *link, struct error *err);
void masters_release(struct link *link);
struct master *masters_find(const struct link *link, const char *name);
/* One that takes requests: the named one, or any if that is NULL or has been left. Otherwise NULL. */
struct master *masters_choose(const struct link *link, const char *name);

/* relay.c: other processes' requests. It takes {load, master?, impatient?, own_master_only?}. */
void relay_request(void *owner, struct ipc_request *request);
void relay_waiting(struct link *link);
void relay_fail_waiting(struct link *link);

/* handover.c: giving a job to the worker that runs it. `master` may be NULL. */
void handover_job(struct link *link, const char *master, const struct value *job);

/* courier.c: delivering the spool. */
NEVER_NULL struct courier *courier_new(struct link *link);
void courier_free(struct courier *courier);
/* A master has become reachable. */
void courier_wake(struct courier *courier);
/* The spool has a new entry. */
void courier_note_new(struct courier *courier);

/* autosign.c: the grains that the key offers. */
NEVER_NULL struct autosign *autosign_new(struct link *link);
void autosign_free(struct autosign *autosign);
/* It blocks only while there are no masters, since the first sign-in needs them. */
bool autosign_update(struct autosign *autosign, struct error *err);

/* herald.c: the start event. */
NEVER_NULL struct herald *herald_new(struct link *link);
void herald_free(struct herald *herald);
/* Sends it to each connected master that has not had it. */
void herald_announce(struct herald *herald);
/* That master is to have it again, should the minion come back. */
void herald_forget(struct herald *herald, const char *master);
