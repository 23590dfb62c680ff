/* An HTTP server on a worker's loop. It loads libmicrohttpd, and with it GnuTLS, only when one is made. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"
#include "transport/io/timer.h"

enum {
    HTTP_SERVER_HEADER_ROOM = 32 * 1024,
    HTTP_SERVER_IDLE_SECONDS = 30,
    HTTP_SERVER_MOST_CONNECTIONS = 1000,
};

enum http_status {
    HTTP_OK = 200,
    HTTP_ACCEPTED = 202,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    HTTP_UNSUPPORTED_TYPE = 415,
    HTTP_SERVER_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
    HTTP_TIMED_OUT = 504,
};

struct http_server;

/* End each request exactly once, now or later, with http_server_respond or http_server_stream. */
struct http_server_request {
    struct arena *arena;
    const char *method;
    const char *path; /* decoded, without the query */
    bool has_query;
    struct value *headers; /* each name as in X-Auth-Token, however it was written */
    const char *address;
    struct bytes body;
};

struct http_server_settings {
    const char *certificate; /* these are paths, and NULL without TLS */
    const char *private_key;
    const char *chain;
    size_t largest_body;
    const char *limit_name; /* for the answer to a larger one */
    void (*serve)(void *owner, struct http_server_request *request);
};

/* Takes a listening socket. */
struct http_server *http_server_new(struct ev_loop *loop, int fd, const struct http_server_settings *settings,
                                    void *owner, struct error *err);
/* Every request must have been ended, and every stream too. */
void http_server_free(struct http_server *http_server);

/* `headers` may be NULL. */
void http_server_respond(struct http_server_request *request, unsigned status, const struct value *headers,
                         struct bytes body);

/* Neither is called once the stream has been ended. */
struct http_server_stream_events {
    void (*gone)(void *context); /* the client has left */
    void (*low)(void *context);  /* again and again, while little is queued; or NULL */
};

/* Answers 200, with a body that follows. */
void http_server_stream(struct http_server_request *request, const struct value *headers,
                        const struct http_server_stream_events *events, void *context);
void http_server_stream_add(struct http_server_request *request, struct bytes more);
size_t http_server_stream_queued(const struct http_server_request *request);
/*
 * Three ways to end a stream: after sending what is queued; without that; and so that the client sees it to
 * be incomplete.
 */
void http_server_stream_finish(struct http_server_request *request);
void http_server_stream_end(struct http_server_request *request);
void http_server_stream_abort(struct http_server_request *request);
