/* A worker as its supervisor sees it: a post that one process after another fills. */
#pragma once

#include "supervisor/worker.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"

enum post_state {
    POST_STARTING,
    POST_RUNNING,
    POST_STOPPING,
    POST_WAITING, /* out its back-off */
    POST_STOPPED,
};

struct post;

/* What all of a supervisor's posts share. */
struct post_context {
    struct ev_loop *loop;
    struct config *config;
    const int *sockets;

    void *owner;
    void (*ready)(void *owner, struct post *post);
    /* Its process has ended, for the cause in `last_end`. The owner then starts another, or does not. */
    void (*ended)(void *owner, struct post *post, bool was_asked_to);
    void (*stop_daemon)(void *owner, int exit_status, const char *why);
};

struct post {
    const struct post_context *context;
    const struct worker_kind *kind;
    size_t index;
    char *name;

    enum post_state state;
    pid_t pid; /* 0 while there is no process */
    struct ipc *ipc;
    double started;
    size_t restarts;
    char *last_end;
    bool gave_up; /* the last process ended with an error of its own, rather than crash or hang */

    char *last_words; /* why the present process is about to end */
    int quick_failures;
    bool probe_is_out;
    struct timer timer; /* for what its state awaits: a probe, SIGKILL, or the next start */
};

void post_init(struct post *post, const struct post_context *context, const struct worker_kind *kind,
               size_t index);
void post_release(struct post *post);

void post_start(struct post *post);
/* At once after a request or a long run; otherwise after a wait that doubles with each quick failure. */
void post_restart(struct post *post, bool was_asked_to);
/* Asks its process to end, and kills one that does not. Without a process, it cancels the back-off. */
void post_stop(struct post *post);
void post_reaped(struct post *post, int wait_status);

const char *post_state_name(const struct post *post);
