#include "transport/http/server.h"

#include <ctype.h>
#include <stdlib.h>

#include <microhttpd.h>

#include "common/base/file.h"
#include "common/base/library.h"
#include "transport/io/socket.h"

enum {
    STREAM_BLOCK = 16 * 1024,
    LOW_WATER = 2 << 20,
};

/* clang-format off */
#define SERVER_FUNCTIONS(EACH) \
    EACH(start_daemon) EACH(quiesce_daemon) EACH(stop_daemon) EACH(get_daemon_info) EACH(run) EACH(get_timeout) \
    EACH(get_connection_values) EACH(get_connection_info) \
    EACH(create_response_from_buffer) EACH(create_response_from_callback) EACH(add_response_header) \
    EACH(queue_response) EACH(destroy_response) EACH(suspend_connection) EACH(resume_connection)
/* clang-format on */

#define AS_FIELD(name) __typeof__(MHD_##name) *(name);

static struct {
    SERVER_FUNCTIONS(AS_FIELD)
} mhd;

struct http_server {
    struct arena *arena;
    struct http_server_settings settings;
    void *owner;
    struct MHD_Daemon *server;
    ev_io activity;
    struct timer timeout;
    bool was_resumed; /* a connection, which only another run takes up */
};

/* It lives in its request's arena, until libmicrohttpd is done with it. */
struct server_transfer {
    struct http_server_request request; /* first, so that one pointer serves for both */
    struct http_server *http_server;
    struct MHD_Connection *connection;
    struct buffer bytes; /* of the request's body, and then of a stream */
    size_t sent;         /* of the stream's */
    bool is_too_large;
    bool is_suspended;
    unsigned status;
    struct MHD_Response *response;                  /* until it is queued */
    const struct http_server_stream_events *events; /* until its stream is ended */
    bool is_aborted;
    void *context;
};

static struct server_transfer *transfer_of(struct http_server_request *request)
{
    return (struct server_transfer *)request;
}

static void suspend(struct server_transfer *transfer)
{
    transfer->is_suspended = true;
    mhd.suspend_connection(transfer->connection);
}

static void resume(struct server_transfer *transfer)
{
    if (!transfer->is_suspended)
        return;
    transfer->is_suspended = false;
    transfer->http_server->was_resumed = true;
    mhd.resume_connection(transfer->connection);
    timer_after(&transfer->http_server->timeout, 0);
}

static void answer(struct server_transfer *transfer, unsigned status, const struct value *headers,
                   struct MHD_Response *response)
{
    if (!response)
        out_of_memory();
    /* libmicrohttpd refuses a value with a line break. */
    for (size_t i = 0; headers && i < headers->count; i++)
        mhd.add_response_header(response, value_cstring(headers->entries[i].key),
                                value_content(headers->entries[i].value).data);
    transfer->status = status;
    transfer->response = response;
    resume(transfer);
}

void http_server_respond(struct http_server_request *request, unsigned status, const struct value *headers,
                         struct bytes body)
{
    answer(transfer_of(request), status, headers,
           mhd.create_response_from_buffer(body.len, (void *)body.data, MHD_RESPMEM_MUST_COPY));
}

static ssize_t read_stream(void *context, uint64_t position UNUSED, char *room, size_t size)
{
    struct server_transfer *transfer = context;

    if (transfer->events && transfer->events->low &&
        http_server_stream_queued(&transfer->request) < LOW_WATER)
        transfer->events->low(transfer->context);

    struct bytes part = bytes_slice(buffer_bytes(&transfer->bytes), transfer->sent, transfer->sent + size);

    if (!part.len && !transfer->events)
        return transfer->is_aborted ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
    if (!part.len)
        suspend(transfer);
    memcpy(room, part.data, part.len);
    transfer->sent += part.len;
    if (transfer->sent > transfer->bytes.len / 2) {
        buffer_drop_front(&transfer->bytes, transfer->sent);
        transfer->sent = 0;
    }
    return (ssize_t)part.len;
}

void http_server_stream(struct http_server_request *request, const struct value *headers,
                        const struct http_server_stream_events *events, void *context)
{
    struct server_transfer *transfer = transfer_of(request);

    transfer->events = events;
    transfer->context = context;
    buffer_free(&transfer->bytes);
    answer(transfer, MHD_HTTP_OK, headers,
           mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, transfer, NULL));
}

void http_server_stream_add(struct http_server_request *request, struct bytes more)
{
    buffer_add(&transfer_of(request)->bytes, more);
    resume(transfer_of(request));
}

size_t http_server_stream_queued(const struct http_server_request *request)
{
    const struct server_transfer *transfer = (const struct server_transfer *)request;

    return transfer->bytes.len - transfer->sent;
}

void http_server_stream_finish(struct http_server_request *request)
{
    transfer_of(request)->events = NULL;
    resume(transfer_of(request));
}

void http_server_stream_end(struct http_server_request *request)
{
    transfer_of(request)->sent = 0;
    buffer_free(&transfer_of(request)->bytes);
    http_server_stream_finish(request);
}

void http_server_stream_abort(struct http_server_request *request)
{
    transfer_of(request)->is_aborted = true;
    http_server_stream_end(request);
}

/* Reactions look a header up by name, so X-BUILD and x-build are both X-Build, as in Salt. */
static enum MHD_Result add_header(void *context, enum MHD_ValueKind kind UNUSED, const char *name,
                                  const char *text)
{
    struct value *headers = context;
    char *key = arena_copy(headers->arena, bytes_of(name));

    for (char *letter = key; *letter; letter++) {
        bool starts_word = letter == key || letter[-1] == '-';

        *letter = (char)(starts_word ? toupper((unsigned char)*letter) : tolower((unsigned char)*letter));
    }

    const char *earlier = map_cstring(headers, key);

    map_set_text(headers, key, earlier ? arena_printf(headers->arena, "%s,%s", earlier, text) : text);
    return MHD_YES;
}

static struct server_transfer *transfer_new(struct http_server *http_server,
                                            struct MHD_Connection *connection, const char *method,
                                            const char *path)
{
    struct arena *arena = arena_new();
    struct server_transfer *transfer = arena_alloc(arena, sizeof *transfer);
    char *address = arena_alloc(arena, ADDRESS_TEXT_SIZE);
    bool has_query = mhd.get_connection_values(connection, MHD_GET_ARGUMENT_KIND, NULL, NULL) > 0;

    *transfer = (struct server_transfer){
        {arena, method, path, has_query, value_map(arena), address}, http_server, connection};
    socket_peer_address(mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                        address);
    mhd.get_connection_values(connection, MHD_HEADER_KIND, add_header, transfer->request.headers);
    return transfer;
}

static void refuse_size(struct server_transfer *transfer)
{
    const char *text = arena_printf(transfer->request.arena, "the body does not fit in %s\n",
                                    transfer->http_server->settings.limit_name);

    http_server_respond(&transfer->request, MHD_HTTP_CONTENT_TOO_LARGE, NULL, bytes_of(text));
}

static enum MHD_Result queue_answer(struct server_transfer *transfer)
{
    enum MHD_Result queued = mhd.queue_response(transfer->connection, transfer->status, transfer->response);

    mhd.destroy_response(transfer->response);
    transfer->response = NULL;
    return queued;
}

static enum MHD_Result begin(struct server_transfer *transfer)
{
    const char *length = map_cstring(transfer->request.headers, MHD_HTTP_HEADER_CONTENT_LENGTH);

    if (!length || strtoull(length, NULL, 10) <= transfer->http_server->settings.largest_body)
        return MHD_YES;
    refuse_size(transfer);
    return queue_answer(transfer);
}

static enum MHD_Result finish(struct server_transfer *transfer)
{
    struct http_server *http_server = transfer->http_server;

    if (!transfer->response && transfer->is_too_large) {
        refuse_size(transfer);
    } else if (!transfer->response) {
        transfer->request.body = buffer_finish(&transfer->bytes, transfer->request.arena);
        http_server->settings.serve(http_server->owner, &transfer->request);
    }
    if (transfer->response)
        return queue_answer(transfer);
    suspend(transfer);
    return MHD_YES;
}

/*
 * Called for the headers, for each part of the body, at the end, and on resuming. No answer can be given in
 * the middle.
 */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version UNUSED, const char *part,
                                  size_t *part_size, void **state)
{
    struct server_transfer *transfer = *state;

    if (!transfer) {
        *state = transfer_new(context, connection, method, path);
        return begin(*state);
    }
    if (!*part_size)
        return finish(transfer);
    transfer->is_too_large |= transfer->bytes.len + *part_size > transfer->http_server->settings.largest_body;
    if (!transfer->is_too_large)
        buffer_add(&transfer->bytes, (struct bytes){part, *part_size});
    *part_size = 0;
    return MHD_YES;
}

static void on_request_over(void *context UNUSED, struct MHD_Connection *connection UNUSED, void **state,
                            enum MHD_RequestTerminationCode why UNUSED)
{
    struct server_transfer *transfer = *state;

    if (!transfer)
        return;
    if (transfer->events)
        transfer->events->gone(transfer->context);
    if (transfer->response)
        mhd.destroy_response(transfer->response);
    buffer_free(&transfer->bytes);
    arena_free(transfer->request.arena);
}

static void turn(void *owner)
{
    struct http_server *http_server = owner;
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;

    http_server->was_resumed = false;
    mhd.run(http_server->server);
    if (http_server->was_resumed || mhd.get_timeout(http_server->server, &milliseconds) == MHD_YES)
        timer_after(&http_server->timeout, (double)milliseconds / 1000);
    else
        timer_stop(&http_server->timeout);
}

static void on_activity(struct ev_loop *loop UNUSED, ev_io *activity, int events UNUSED)
{
    turn(activity->data);
}

/* Leaves `options` empty without a certificate. */
static bool read_certificate(struct http_server *http_server, struct MHD_OptionItem options[3],
                             struct error *err)
{
    const struct http_server_settings *settings = &http_server->settings;
    struct bytes certificate;
    struct bytes key;
    struct bytes chain = BYTES("");

    if (!settings->certificate || !settings->private_key)
        return settings->certificate == settings->private_key ||
               error_set(err, "ssl_crt and ssl_key go together");
    if (!file_read(http_server->arena, settings->certificate, &certificate, err) ||
        !file_read(http_server->arena, settings->private_key, &key, err) ||
        (settings->chain && !file_read(http_server->arena, settings->chain, &chain, err)))
        return false;
    options[0] =
        (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0,
                                arena_printf(http_server->arena, "%s\n%s", certificate.data, chain.data)};
    options[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key.data};
    options[2] =
        (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"};
    return true;
}

static bool start(struct http_server *http_server, int fd, struct error *err)
{
#define AS_ROW(name) {"MHD_" #name, (void **)&mhd.name},
    static const struct library_symbol symbols[] = {SERVER_FUNCTIONS(AS_ROW)};
    struct MHD_OptionItem tls[4] = {{MHD_OPTION_END}};

    if (!library_load("libmicrohttpd.so.12", symbols, COUNT_OF(symbols), err))
        return error_prefix(err, "it needs libmicrohttpd");
    if (!read_certificate(http_server, tls, err))
        return false;

    bool uses_tls = tls[0].option != MHD_OPTION_END;

    http_server->server = mhd.start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (uses_tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request,
        http_server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED, on_request_over, NULL,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)HTTP_SERVER_IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)HTTP_SERVER_MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)HTTP_SERVER_HEADER_ROOM, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    return http_server->server ||
           error_set(err, "%s",
                     uses_tls ? "ssl_crt and ssl_key are no certificate and its key, in PEM"
                              : "the HTTP server did not start");
}

struct http_server *http_server_new(struct ev_loop *loop, int fd, const struct http_server_settings *settings,
                                    void *owner, struct error *err)
{
    struct arena *arena = arena_new();
    struct http_server *http_server = arena_alloc(arena, sizeof *http_server);

    *http_server = (struct http_server){arena, *settings, owner};
    if (!start(http_server, fd, err)) {
        arena_free(arena);
        return NULL;
    }
    timer_init(&http_server->timeout, loop, turn, http_server);
    ev_io_init(&http_server->activity, on_activity,
               mhd.get_daemon_info(http_server->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    http_server->activity.data = http_server;
    ev_io_start(loop, &http_server->activity);
    return http_server;
}

void http_server_free(struct http_server *http_server)
{
    /* Left to itself it would shut the listening socket down, also for the supervisor and the next worker. */
    mhd.quiesce_daemon(http_server->server);
    mhd.run(http_server->server);
    ev_io_stop(http_server->timeout.loop, &http_server->activity);
    timer_stop(&http_server->timeout);
    mhd.stop_daemon(http_server->server);
    arena_free(http_server->arena);
}
