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
    TAILQ_ENTRY(post) link;
    const struct post_context *context;
    const struct worker_kind *kind;
    size_t index;
    char *name;
    struct arena *charter_arena;
    const struct value *charter; /* NULL unless its kind has members */
    bool dismissed;              /* the post goes when its process has */
    struct ipc_request *restart; /* that waits for its next process, or NULL */

    enum post_state state;
    pid_t pid; /* 0 while there is no process */
    struct ipc *ipc;
    double started;
    size_t restarts;
    char *last_end;
    bool gave_up; /* the last process ended with an error of its own, rather than crash or hang */

    char *last_words; /* why the present process is about to end */
    int quick_failures;
    ev_io deadman;      /* active while there is a process */
    struct timer timer; /* for what its state awaits: a probe's answer, SIGKILL, or the next start */
};

TAILQ_HEAD(posts, post);

NEVER_NULL struct post *post_new(const struct post_context *context, const struct worker_kind *kind,
                                 const char *name, size_t index);
void post_free(struct post *post);
/* For its next process. It is copied. */
void post_set_charter(struct post *post, const struct value *charter);

void post_start(struct post *post);
/* At once after a request or a long run; otherwise after a wait that doubles with each quick failure. */
void post_restart(struct post *post, bool was_asked_to);
/* Asks its process to end, and kills one that does not. Without a process, it cancels the back-off. */
void post_stop(struct post *post);
/* Has a new process take the place of the present one, or of the back-off. */
void post_replace(struct post *post);
/* A signal has stopped its process, which counts as a hang if it lasts. */
void post_suspended(struct post *post);
void post_reaped(struct post *post, int wait_status);

const char *post_state_name(const struct post *post);
