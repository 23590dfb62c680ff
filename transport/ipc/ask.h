/* Blocking IPC calls, for a command or a job's process. ipc.h has the calls on a loop. */
#pragma once

#include <sys/types.h>

#include "transport/ipc/endpoint.h"
#include "transport/ipc/refusal.h"

/* Each waits until `deadline` on the steady clock, which may be INFINITY, and sets errno on failure. */
bool ipc_write_frames(int fd, struct bytes frames, double deadline);
/* `content` lies in `input`, from which the caller then drops the frame. */
bool ipc_read_frame(int fd, struct buffer *input, double deadline, struct bytes *content);

/* Sends `frames` to a Unix socket, within `timeout` seconds. Returns the socket, still open, or -1. */
int ipc_send_frames(const char *path, struct bytes frames, double timeout, struct error *err);

/* On failure, ipc_nobody_listens(err) tells whether the daemon is not running at all. */
struct value *ipc_ask(struct arena *arena, const struct config *config, enum endpoint endpoint,
                      const char *op, const struct value *body, double timeout, struct error *err);

/* ipc_ask in two steps, with other work between them. Freeing the arena cancels the call. */
struct ipc_question *ipc_ask_begin(struct arena *arena, const struct config *config, enum endpoint endpoint,
                                   const char *op, const struct value *body, double timeout,
                                   struct error *err);
struct value *ipc_ask_finish(struct ipc_question *question, struct error *err);
/* As ipc_ask_finish, but the connection stays open until the arena is freed. */
struct value *ipc_ask_hold(struct ipc_question *question, struct error *err);
/* Whether the other end has closed such a connection. */
bool ipc_has_hung_up(const struct ipc_question *question);

/* A connection that is kept between calls, which spares the other process two turns. Start it as {0}. */
struct ipc_connection {
    pid_t owner; /* 0 while there is no connection. A child makes its own */
    int fd;
};

/* As ipc_ask. A connection is for one endpoint. */
struct value *ipc_ask_on(struct ipc_connection *connection, struct arena *arena, const struct config *config,
                         enum endpoint endpoint, const char *op, const struct value *body, double timeout,
                         struct error *err);
void ipc_connection_close(struct ipc_connection *connection);

bool ipc_nobody_listens(const struct error *err);
/* The other process answered, with an error. Its code is 0 or an enum refusal. */
bool ipc_was_refused(const struct error *err);
/* The other process ended during the call, which may or may not have had its effect. */
bool ipc_was_cut_off(const struct error *err);

/* How long the other process has been unreachable. Start it as {0} for each call. */
struct ipc_outage {
    double since;
    int cut_offs;
};

/*
 * After a call that failed because the other process is down: pauses, and returns whether to retry. It gives
 * up once that process has been down for `timeout`.
 */
bool ipc_wait_for_restart(struct ipc_outage *outage, double timeout, const struct error *err);

/*
 * For a signal handler. From now on a wait without a timeout fails with EINTR, and so does
 * ipc_wait_for_restart.
 */
void ipc_interrupt(void);
bool ipc_is_interrupted(void);
