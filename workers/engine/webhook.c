/* The engine `webhook`: a POST to /PATH is the event salt/engines/hook/PATH. It asks for no credentials. */
#include <errno.h>

#include "transport/http/server.h"
#include "transport/io/socket.h"
#include "workers/engine/engine.h"

static void serve(void *owner, struct http_server_request *request)
{
    struct arena *arena = request->arena;
    struct value *data = value_map(arena);
    const char *tag = arena_printf(arena, "salt/engines/hook/%s", request->path + (*request->path == '/'));
    struct error err;

    map_set(data, "headers", request->headers);
    map_set(data, "body", value_string(arena, request->body));
    if (strcmp(request->method, "POST") != 0)
        http_server_respond(request, HTTP_METHOD_NOT_ALLOWED, NULL, BYTES("only POST is served"));
    else if (engine_send(owner, tag, data, &err))
        http_server_respond(request, HTTP_OK, NULL, BYTES(""));
    else
        http_server_respond(request, HTTP_BAD_REQUEST, NULL, bytes_of(err.text));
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

static void *start(struct engine *engine, struct error *err)
{
    /* A larger body would be trimmed from its event. */
    size_t limit = engine->worker->config->max_event_size;
    struct http_server_settings settings = {call_cstring(&engine->bound, "ssl_crt"),
                                            call_cstring(&engine->bound, "ssl_key"),
                                            NULL,
                                            limit > HTTP_SERVER_HEADER_ROOM ? limit - HTTP_SERVER_HEADER_ROOM
                                                                            : limit,
                                            "max_event_size",
                                            serve};
    int fd = open_port(&engine->bound, err);

    return fd == -1 ? NULL : http_server_new(engine->worker->loop, fd, &settings, engine, err);
}

static void stop(void *state)
{
    http_server_free(state);
}

const struct engine_kind engine_webhook = {
    "webhook",
    PARAMS(OPTIONAL("address", PARAM_CSTRING, "None"), OPTIONAL("port", PARAM_INT, "5000"),
           OPTIONAL("ssl_crt", PARAM_CSTRING, "None"), OPTIONAL("ssl_key", PARAM_CSTRING, "None")),
    start, stop};
