/* The HTTP worker. It only finds each request's route: a child process reads the body and asks the master. */
#include "workers/api/api.h"

#include "cluster/placeholder.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "workers/api/settings.h"
#include "workers/workers.h"

enum {
    PROBES_AT_ONCE = 4,
    PARTS_AT_ONCE = 4,
};

static void account_for(const struct query *query)
{
    const struct http_server_request *request = query->request;
    struct api *api = query->api;

    api->requests++;
    api->refused += query->status == HTTP_UNAUTHORIZED || query->status == HTTP_FORBIDDEN;
    histogram_add(&api->durations, clock_steady() - query->began);
    log_info("%s %s %.200s: %u", request->address, request->method, request->path, query->status);
}

static void respond(struct query *query)
{
    bool succeeded = query->route && query->status == HTTP_OK;

    account_for(query);
    origin_add_headers(query);
    if (succeeded && query->route->serve == session_serve_logout)
        streams_forget(query->api->streams, query->token);
    if (succeeded && query->route->serve == streams_serve)
        streams_start(query->api->streams, query);
    else if (succeeded && placeholder_is_in(query->body, query->mark))
        download_start(query);
    else
        http_server_respond(query->request, query->status, query->headers, query->body);
}

static struct value *serve_in_child(void *context, struct arena *arena, struct error *err)
{
    struct query *query = context;
    struct value *answer = value_map(arena);
    struct value *parts = value_list(arena);

    routes_serve(query);
    if (query->body.len > MSGPACK_MAX_MESSAGE - HTTP_SERVER_HEADER_ROOM) {
        error_format(err, "the answer is larger than 100 MiB");
        return NULL;
    }
    for (struct bytes rest = query->body; rest.len; rest = bytes_from(rest, MSGPACK_MAX_STRING))
        list_append(parts, value_bytes(arena, bytes_slice(rest, 0, MSGPACK_MAX_STRING)));
    map_set_int(answer, "status", query->status);
    map_set(answer, "headers", query->headers);
    map_set(answer, "parts", parts);
    return answer;
}

static void on_served(void *context, const struct value *answer, const char *failure)
{
    struct query *query = context;
    const struct value *parts = map_get(answer, "parts");
    struct buffer body = {0};

    if (answer) {
        for (size_t i = 0; i < parts->count; i++)
            buffer_add(&body, parts->items[i]->text);
        query->status = (unsigned)map_get(answer, "status")->integer;
        query->headers = value_copy(query->arena, map_get(answer, "headers"));
        query->body = buffer_bytes(&body);
    } else {
        log_error("Cannot answer a request from %s: %s", query->request->address, failure);
        query_refuse(query, HTTP_SERVER_ERROR, "%s", failure);
    }
    respond(query);
    buffer_free(&body);
}

static bool is_from_allowed_address(struct query *query)
{
    const struct value *allowed = call_value(query->api->settings, "authorized_ips");

    if (value_is_none(allowed) || list_contains(allowed, value_text(query->arena, query->request->address)))
        return true;
    query_refuse(query, HTTP_FORBIDDEN, "%s is not in authorized_ips", query->request->address);
    return false;
}

static void serve(void *owner, struct http_server_request *request)
{
    struct api *api = owner;
    struct query *query = arena_alloc(request->arena, sizeof *query);

    *query = (struct query){api,
                            request,
                            request->arena,
                            .began = clock_steady(),
                            .mark = placeholder_new_mark(request->arena),
                            .headers = value_map(request->arena)};
    query->token = origin_find_token(query);
    if (is_from_allowed_address(query) && routes_find(query))
        task_queue_add(query->route->is_probe ? &api->probes : &api->task_queue, TASK_UNLIMITED,
                       serve_in_child, on_served, query);
    else
        respond(query);
}

static bool run(struct api *api, struct error *err)
{
    struct worker *self = api->worker;
    bool uses_tls = !call_bool(api->settings, "disable_ssl");
    struct http_server_settings settings = {uses_tls ? call_cstring(api->settings, "ssl_crt") : NULL,
                                            uses_tls ? call_cstring(api->settings, "ssl_key") : NULL,
                                            call_cstring(api->settings, "ssl_chain"),
                                            (size_t)call_int(api->settings, "max_request_body_size"),
                                            "max_request_body_size",
                                            serve};
    struct http_server *http_server =
        http_server_new(self->loop, worker_socket(self, ENDPOINT_API_PORT), &settings, api, err);

    if (!http_server)
        return false;
    task_queue_init(&api->task_queue, self->loop, (size_t)call_int(api->settings, "thread_pool"));
    task_queue_init(&api->probes, self->loop, PROBES_AT_ONCE);
    task_queue_init(&api->parts, self->loop, PARTS_AT_ONCE);
    worker_report_total(self, "requests", &api->requests);
    worker_report_total(self, "refused", &api->refused);
    worker_report(self, "running", &api->task_queue.running_count);
    worker_report(self, "waiting", &api->task_queue.waiting_count);
    worker_report(self, "downloads", &api->downloads);
    worker_report_total(self, "failed_downloads", &api->failed_downloads);
    worker_report_durations(self, "request", &api->durations);
    api->streams = streams_new(api);

    bool ok = worker_run(self, err);

    api->is_stopping = true;
    task_queue_close(&api->parts, "brine-api is stopping");
    task_queue_close(&api->task_queue, "brine-api is stopping");
    task_queue_close(&api->probes, "brine-api is stopping");
    streams_free(api->streams);
    http_server_free(http_server);
    return ok;
}

bool api_main(struct worker *self, struct error *err)
{
    struct arena *arena = arena_new();
    struct config master = *self->config;
    struct api api = {self, self->config, &master, api_settings(arena, self->config, err)};

    master.companion = COMPANION_NONE;

    bool ok = api.settings && run(&api, err);

    arena_free(arena);
    return ok;
}
