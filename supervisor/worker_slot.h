/* A worker as its supervisor sees it: a slot that one process after another fills. */
#pragma once

#include "supervisor/worker.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"

enum worker_slot_state {
    WORKER_SLOT_STARTING,
    WORKER_SLOT_RUNNING,
    WORKER_SLOT_STOPPING,
    WORKER_SLOT_WAITING, /* for its back-off to end */
    WORKER_SLOT_STOPPED,
};

struct worker_slot;

/* The state and callbacks that all of a supervisor's slots share. */
struct worker_slot_context {
    struct ev_loop *loop;
    struct config *config;
    const int *sockets;

    void *owner;
    void (*ready)(void *owner, struct worker_slot *slot);
    /* Its process has ended, for the cause in `last_end`. The owner then starts another, or does not. */
    void (*ended)(void *owner, struct worker_slot *slot, bool was_asked_to);
    void (*stop_daemon)(void *owner, int exit_status, const char *why);
};

struct worker_slot {
    TAILQ_ENTRY(worker_slot) link;
    const struct worker_slot_context *context;
    const struct worker_kind *kind;
    size_t index;
    char *name;
    struct arena *settings_arena;
    const struct value *settings; /* NULL unless its kind has instances */
    bool is_removed;              /* the slot goes when its process has */
    struct ipc_request *restart;  /* that waits for its next process, or NULL */

    enum worker_slot_state state;
    pid_t pid; /* 0 while there is no process */
    struct ipc *ipc;
    double started;
    size_t restarts;
    char *last_end;
    bool gave_up; /* the last process ended with an error of its own, rather than crash or hang */

    char *exit_reason; /* why the present process is about to end */
    int quick_failures;
    ev_io watchdog;     /* active while there is a process */
    struct timer timer; /* for what its state awaits: a probe's answer, SIGKILL, or the next start */
};

TAILQ_HEAD(worker_set, worker_slot);

NEVER_NULL struct worker_slot *worker_slot_new(const struct worker_slot_context *context,
                                               const struct worker_kind *kind, const char *name,
                                               size_t index);
void worker_slot_free(struct worker_slot *slot);
/* Sets a copy of the settings for the slot's next process. */
void worker_slot_set_settings(struct worker_slot *slot, const struct value *settings);

void worker_slot_start(struct worker_slot *slot);
/* At once after a request or a long run; otherwise after a wait that doubles with each quick failure. */
void worker_slot_restart(struct worker_slot *slot, bool was_asked_to);
/* Asks the slot's process to end, and kills it if it does not. Without a process, it cancels the back-off. */
void worker_slot_stop(struct worker_slot *slot);
/* Replaces the present process, or ends the back-off, with a new process. */
void worker_slot_replace(struct worker_slot *slot);
/* A signal has stopped its process, which counts as a hang if it lasts. */
void worker_slot_suspended(struct worker_slot *slot);
void worker_slot_reaped(struct worker_slot *slot, int wait_status);

const char *worker_slot_state_name(const struct worker_slot *slot);
