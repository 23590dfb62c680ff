/*
 * The state of brine-api's `http` worker, which its files share. It serves the routes of Salt's
 * rest_cherrypy.
 */
#pragma once

#include "common/registry/call.h"
#include "supervisor/worker.h"
#include "transport/http/server.h"
#include "transport/io/task_queue.h"

#define SESSION_COOKIE "session_id"

struct api {
    struct worker *worker;
    const struct config *config;
    const struct config *master; /* the same, but with the master's own control socket */
    const struct call *settings;
    struct task_queue task_queue;
    struct task_queue probes; /* so that a load balancer does not wait behind slow jobs */
    struct task_queue parts;  /* of downloads */
    struct streams *streams;
    bool is_stopping;
    size_t downloads;
    size_t failed_downloads;
    size_t requests;
    size_t refused;
    struct histogram durations;
};

/* One request and its answer. It lives in the request's arena. */
struct query {
    struct api *api;
    struct http_server_request *request;
    struct arena *arena;
    const struct route *route;
    const char *rest;  /* of the path, after the route's own part */
    const char *token; /* from the header or the cookie, or NULL */
    double began;
    const char *mark; /* of the placeholders that its answer may hold (cluster/placeholder.h) */

    /* A route runs in a child, which sends these back. */
    unsigned status;
    struct value *headers;
    struct bytes body;
};

enum need {
    NEEDS_NOTHING,
    NEEDS_CREDENTIALS, /* in its body, which the gate checks */
    NEEDS_TOKEN,
};

struct route {
    const char *method;
    const char *path; /* or the name of the setting that has it, if this has no slash */
    bool takes_rest;
    enum need need;
    /* It may block, and ends with query_answer, query_refuse or the like. */
    void (*serve)(struct query *query);
    const char *opened_by; /* a setting that waives the need, or NULL */
    bool is_for_sessions;  /* absent without enable_sessions */
    bool is_probe;
};

/* routes.c. Fills in the query's route and rest, or answers it. */
bool routes_find(struct query *query);
/* In the child: checks what the route needs, and serves it. */
void routes_serve(struct query *query);

/* media.c: the formats of bodies. These answer the query when they fail. */
struct value *query_data(struct query *query);
/* The same, as a list of maps. */
struct value *query_chunks(struct query *query);
/* A field that is in neither list and is not null, or NULL. Each list ends with NULL; `more` may be NULL. */
const char *chunk_unknown_field(struct arena *arena, const struct value *chunk, const char *const *fields,
                                const char *const *more);
bool query_wants_yaml(const struct query *query);
/* So that it can stand in the place of a scalar. */
bool media_write_inline(struct buffer *out, const struct value *value, bool as_yaml, struct error *err);
/* In the format that the client accepts. */
void query_answer(struct query *query, unsigned status, const struct value *data);
/* The same, for {return: result}. */
void query_return(struct query *query, const struct value *result);
void query_answer_raw(struct query *query, const char *type, struct bytes body);
void query_refuse(struct query *query, unsigned status, const char *format, ...) PRINTF_LIKE(3, 4);
/* With the status that suits an error from the master. */
void query_fail(struct query *query, const struct error *err);

/* origin.c: requests from web pages. */
void origin_add_headers(struct query *query);
void origin_answer_preflight(struct query *query);
/* From the header, or from the cookie if the request's origin may use that. */
const char *origin_find_token(const struct query *query);

/* clients.c. Runs each chunk in turn, and returns their results; or NULL, with the query answered. */
struct value *clients_run(struct query *query, const struct value *chunks);
NEVER_NULL struct value *clients_names(struct arena *arena);

/* sessions.c */
NEVER_NULL struct value *session_credentials(const struct query *query);
/* Whether api_acl lets that user in from the request's address. Otherwise the query is answered. */
bool session_admits(struct query *query, const struct value *name);
void session_serve_prompt(struct query *query);
void session_serve_login(struct query *query);
void session_serve_token(struct query *query);
void session_serve_logout(struct query *query);

/* shortcuts.c */
void shortcut_get_minions(struct query *query);
void shortcut_post_minions(struct query *query);
void shortcut_get_jobs(struct query *query);
void shortcut_get_keys(struct query *query);
void shortcut_post_keys(struct query *query);

/* pages.c */
void pages_serve_static(struct query *query);
void pages_serve_app(struct query *query);
void pages_serve_favicon(struct query *query);

/* downloads.c. Sends the query's answer, with the results for its placeholders. */
void download_start(struct query *query);

/* streams.c: /events. The route runs in the child, and if it answers 200 the worker starts the stream. */
NEVER_NULL struct streams *streams_new(struct api *api);
void streams_free(struct streams *streams);
void streams_serve(struct query *query);
void streams_start(struct streams *streams, struct query *query);
/* Ends the streams of a token that has been dropped. */
void streams_forget(struct streams *streams, const char *token);
