/* The state of the minion's `link` worker, which its files share. */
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

    TAILQ_HEAD(, master_request) waiting; /* requests, until a master is there */
    struct spool_sender *spool_sender;
    struct start_event *start_event;
    struct autosign *autosign;
    size_t jobs_received;
    size_t jobs_dropped;
    size_t copies_lost; /* of events and mines, for further masters */
};

/* masters.c: which masters to be connected to. */
void masters_init(struct link *link);
/* Creates the masters, or after a reload creates them anew if their options have changed. */
bool masters_configure(struct link *link, struct error *err);
void masters_release(struct link *link);
struct master *masters_find(const struct link *link, const char *name);
/*
 * A master that takes requests: the named one, or any if `name` is NULL or was left by a failover. Otherwise
 * NULL.
 */
struct master *masters_choose(const struct link *link, const char *name);

/* requests.c: other processes' requests to a master, each a struct link_request. */
void requests_send(void *owner, struct ipc_request *request);
void requests_send_waiting(struct link *link);
void requests_fail_waiting(struct link *link);

/* handover.c: giving a job to the worker that runs it. `master` may be NULL. */
void handover_job(struct link *link, const char *master, const struct value *job);

/* spool_sender.c: delivering the spool. */
NEVER_NULL struct spool_sender *spool_sender_new(struct link *link);
void spool_sender_free(struct spool_sender *spool_sender);
/* A master has become reachable. */
void spool_sender_wake(struct spool_sender *spool_sender);
/* The spool has a new entry. */
void spool_sender_note_new(struct spool_sender *spool_sender);

/* autosign.c: the grains that the key offers. */
NEVER_NULL struct autosign *autosign_new(struct link *link);
void autosign_free(struct autosign *autosign);
/* Blocks only while there are no masters, since the first sign-in needs the grains. */
bool autosign_update(struct autosign *autosign, struct error *err);

/* start_event.c: the start event. */
NEVER_NULL struct start_event *start_event_new(struct link *link);
void start_event_free(struct start_event *start_event);
/* Sends the event to each connected master that has not had it. */
void start_event_announce(struct start_event *start_event);
/* That master is to get the event again, should the minion come back to it. */
void start_event_forget(struct start_event *start_event, const char *master);
