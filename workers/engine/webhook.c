/* The engine `webhook`: a POST to /PATH is the event salt/engines/hook/PATH. It asks for no credentials. */
#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/library.h"
#include "transport/io/socket.h"
#include "transport/io/timer.h"
#include "workers/engine/engine.h"

enum {
    IDLE_SECONDS = 30,
    MAX_CONNECTIONS = 256,
    HEADER_ROOM = 32 * 1024, /* libmicrohttpd's memory for a connection, which bounds the headers */
};

/* Linking it would load GnuTLS into every daemon. */
/* clang-format off */
#define SERVER_FUNCTIONS(EACH)                                                                       \
    EACH(start_daemon) EACH(stop_daemon) EACH(get_daemon_info) EACH(run) EACH(get_timeout)           \
    EACH(get_connection_values) EACH(lookup_connection_value) EACH(create_response_from_buffer)      \
    EACH(queue_response) EACH(destroy_response)
/* clang-format on */

#define AS_FIELD(name) __typeof__(MHD_##name) *(name);
static struct {
    SERVER_FUNCTIONS(AS_FIELD)
} mhd;

struct webhook {
    struct engine *engine;
    struct MHD_Daemon *server;
    ev_io activity;
    struct timer patience;
};

struct upload {
    struct buffer body;
    bool is_too_large;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        mhd.create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result queued = mhd.queue_response(connection, status, response);

    mhd.destroy_response(response);
    return queued;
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

static enum MHD_Result fire(struct webhook *webhook, struct MHD_Connection *connection, const char *path,
                            struct bytes body)
{
    struct arena *arena = arena_new();
    struct value *data = value_map(arena);
    struct value *headers = value_map(arena);
    struct error err;

    mhd.get_connection_values(connection, MHD_HEADER_KIND, add_header, headers);
    map_set(data, "headers", headers);
    map_set(data, "body", value_string(arena, body));

    bool fired = engine_send(webhook->engine,
                             arena_printf(arena, "salt/engines/hook/%s", path + (*path == '/')), data, &err);

    arena_free(arena);
    return fired ? respond(connection, MHD_HTTP_OK, "") : respond(connection, MHD_HTTP_BAD_REQUEST, err.text);
}

/* A larger body would be trimmed from its event. */
static size_t largest_body(const struct webhook *webhook)
{
    size_t limit = webhook->engine->worker->config->max_event_size;

    return limit > HEADER_ROOM ? limit - HEADER_ROOM : limit;
}

static enum MHD_Result refuse_size(struct MHD_Connection *connection)
{
    return respond(connection, MHD_HTTP_CONTENT_TOO_LARGE, "the body does not fit in max_event_size");
}

static enum MHD_Result begin(const struct webhook *webhook, struct MHD_Connection *connection,
                             const char *method, void **state)
{
    const char *length =
        mhd.lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);

    if (strcmp(method, MHD_HTTP_METHOD_POST) != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only POST is served");
    if (length && strtoull(length, NULL, 10) > largest_body(webhook))
        return refuse_size(connection);
    *state = xcalloc(1, sizeof(struct upload));
    return MHD_YES;
}

/* Called for the headers, for each part of the body, and at the end. No answer can be given in the middle. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version UNUSED, const char *part,
                                  size_t *part_size, void **state)
{
    struct webhook *webhook = context;
    struct upload *upload = *state;

    if (!upload)
        return begin(webhook, connection, method, state);
    if (!*part_size)
        return upload->is_too_large ? refuse_size(connection)
                                    : fire(webhook, connection, path, buffer_bytes(&upload->body));
    upload->is_too_large |= upload->body.len + *part_size > largest_body(webhook);
    if (!upload->is_too_large)
        buffer_add(&upload->body, (struct bytes){part, *part_size});
    *part_size = 0;
    return MHD_YES;
}

static void on_request_over(void *context UNUSED, struct MHD_Connection *connection UNUSED, void **state,
                            enum MHD_RequestTerminationCode why UNUSED)
{
    struct upload *upload = *state;

    if (upload)
        buffer_free(&upload->body);
    free(upload);
}

static void turn(void *owner)
{
    struct webhook *webhook = owner;
    MHD_UNSIGNED_LONG_LONG milliseconds;

    mhd.run(webhook->server);
    if (mhd.get_timeout(webhook->server, &milliseconds) == MHD_YES)
        timer_after(&webhook->patience, (double)milliseconds / 1000);
    else
        timer_stop(&webhook->patience);
}

static void on_activity(struct ev_loop *loop UNUSED, ev_io *activity, int events UNUSED)
{
    turn(activity->data);
}

static int open_port(const struct call *settings, struct error *err)
{
    const char *address = call_cstring(settings, "address");
    int64_t port = call_int(settings, "port");

    if (port < 1 || port > UINT16_MAX) {
        error_format(err, "there is no port %lld", (long long)port);
        return -1;
    }

    int fd = socket_bind_tcp(address ? address : "::", (int)port, err);

    if (fd == -1 && !address && err->code == EAFNOSUPPORT)
        fd = socket_bind_tcp("0.0.0.0", (int)port, err);
    if (fd == -1 || socket_listen(fd, err))
        return fd;
    close(fd);
    return -1;
}

/* Leaves `options` empty without a certificate. */
static bool read_certificate(struct engine *engine, struct MHD_OptionItem options[2], struct error *err)
{
    const char *certificate_path = call_cstring(&engine->bound, "ssl_crt");
    const char *key_path = call_cstring(&engine->bound, "ssl_key");
    struct bytes certificate;
    struct bytes key;

    if (!certificate_path || !key_path)
        return certificate_path == key_path || error_set(err, "ssl_crt and ssl_key go together");
    if (!file_read(engine->arena, certificate_path, &certificate, err) ||
        !file_read(engine->arena, key_path, &key, err))
        return false;
    options[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)certificate.data};
    options[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key.data};
    return true;
}

static bool start_server(struct webhook *webhook, struct error *err)
{
#define AS_ROW(name) {"MHD_" #name, (void **)&mhd.name},
    static const struct library_symbol symbols[] = {SERVER_FUNCTIONS(AS_ROW)};
    struct MHD_OptionItem tls[3] = {{MHD_OPTION_END}};

    if (!library_load("libmicrohttpd.so.12", symbols, COUNT_OF(symbols), err))
        return error_prefix(err, "it needs libmicrohttpd");

    int fd = read_certificate(webhook->engine, tls, err) ? open_port(&webhook->engine->bound, err) : -1;
    bool uses_tls = tls[0].option != MHD_OPTION_END;

    if (fd == -1)
        return false;
    webhook->server =
        mhd.start_daemon(MHD_USE_EPOLL | (uses_tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, webhook,
                         MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED, on_request_over, NULL,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_ROOM,
                         MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    return webhook->server ||
           error_set(err, "%s",
                     uses_tls ? "ssl_crt and ssl_key are no certificate and its key, in PEM"
                              : "the HTTP server did not start");
}

static void *start(struct engine *engine, struct error *err)
{
    struct webhook *webhook = arena_alloc(engine->arena, sizeof *webhook);

    webhook->engine = engine;
    if (!start_server(webhook, err))
        return NULL;
    timer_init(&webhook->patience, engine->worker->loop, turn, webhook);
    ev_io_init(&webhook->activity, on_activity,
               mhd.get_daemon_info(webhook->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    webhook->activity.data = webhook;
    ev_io_start(engine->worker->loop, &webhook->activity);
    return webhook;
}

static void stop(void *state)
{
    struct webhook *webhook = state;

    ev_io_stop(webhook->engine->worker->loop, &webhook->activity);
    timer_stop(&webhook->patience);
    mhd.stop_daemon(webhook->server);
}

const struct engine_kind engine_webhook = {
    "webhook",
    PARAMS(OPTIONAL("address", PARAM_CSTRING, "None"), OPTIONAL("port", PARAM_INT, "5000"),
           OPTIONAL("ssl_crt", PARAM_CSTRING, "None"), OPTIONAL("ssl_key", PARAM_CSTRING, "None")),
    start, stop};
