/*
 * The client of the master's `gate` worker, through which users of eauth and publisher_acl command the
 * master.
 */
#pragma once

#include "transport/ipc/event.h"
#include "transport/rpc/gate.h"

/* Credentials are {token}, {eauth, username, password}, or empty for the user that this process runs as. */
#define CREDENTIAL_KEYS "token", "eauth", "username", "password"

/* One request, with its own credentials. workers/gate/gate.c lists the operations. `body` may be NULL. */
struct value *gate_ask_with(struct arena *arena, const struct config *config, const char *op,
                            const struct value *credentials, const struct value *body, struct error *err);

/* Logs in. From now on, this process makes all its requests to the master as that caller. */
bool gate_enter(const struct config *config, const struct value *credentials, struct error *err);
void gate_leave(void);
bool gate_is_entered(void);

/* These are for a process that has entered. */
const struct value *gate_caller_name(void);
struct value *gate_ask(struct arena *arena, const struct config *config, const char *op,
                       const struct value *body, double timeout, struct error *err);
/* The listener gets only the events of the jobs that this process publishes. */
struct event_listener *gate_follow(struct ev_loop *loop, const struct config *config,
                                   const struct event_listener_events *events, void *owner,
                                   struct error *err);

/* The result is {tag, jid} and, if it waits, `data`, the job's last event, with `outputter` or `failure`. */
struct value *gate_call(struct arena *arena, const struct config *config, const struct master_call *call,
                        double timeout, struct error *err);

/*
 * The arguments of a call in the form of Salt's clients: `arg`, `kwarg`, and any key that means nothing else.
 */
NEVER_NULL struct value *master_call_arguments(struct arena *arena, const struct value *low);
