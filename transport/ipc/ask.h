/* One IPC call, for code that may block: a command, a job. */
#pragma once

#include "transport/ipc/endpoint.h"

/* Sends `frames` to a Unix socket, within `timeout` seconds. Returns the socket, still open, or -1. */
int ipc_send_frames(const char *path, struct bytes frames, double timeout, struct error *err);

/* On failure, ipc_nobody_listens(err) tells whether the daemon is not running at all. */
struct value *ipc_ask(struct arena *arena, const struct config *config, enum endpoint endpoint,
                      const char *op, const struct value *body, double timeout, struct error *err);

bool ipc_nobody_listens(const struct error *err);
