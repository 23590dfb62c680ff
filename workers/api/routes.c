/* Every route, with what it needs of its caller. */
#include "transport/client/gate.h"
#include "transport/ipc/ask.h"
#include "workers/api/api.h"

enum {
    STAMP_ROOM = 64, /* in an event */
};

static const double PROBE_TIMEOUT = 5;

static void serve_index(struct query *query)
{
    struct value *answer = value_map(query->arena);

    map_set_text(answer, "return", "Welcome");
    map_set(answer, "clients", clients_names(query->arena));
    query_answer(query, HTTP_OK, answer);
}

static void serve_chunks(struct query *query)
{
    const struct value *chunks = query_chunks(query);
    const struct value *results = chunks ? clients_run(query, chunks) : NULL;

    if (results)
        query_return(query, results);
}

static bool may_fire(struct query *query)
{
    const struct value *body = gate_may_fire_pack(query->arena, &(struct gate_may_fire){.path = query->rest});
    struct error err;

    if (call_bool(query->api->settings, query->route->opened_by) ||
        gate_ask_with(query->arena, query->api->config, "may_fire", session_credentials(query), body, &err))
        return true;
    query_fail(query, &err);
    return false;
}

static void serve_hook(struct query *query)
{
    const struct config *config = query->api->config;
    struct arena *arena = query->arena;
    const struct value *post = may_fire(query) ? query_data(query) : NULL;
    struct value *event = value_map(arena);
    struct value *answer = value_map(arena);
    struct error err;

    if (!post)
        return;
    /* Every listener would get the caller's token. */
    map_remove(query->request->headers, "X-Auth-Token");
    map_remove(query->request->headers, "Cookie");
    map_set(event, "body", value_string(arena, query->request->body));
    map_set(event, "post", value_truthy(post) ? post : value_map(arena));
    map_set(event, "headers", query->request->headers);
    map_set(answer, "success", value_bool(true));
    if (strpbrk(query->rest, "\r\n"))
        query_refuse(query, HTTP_BAD_REQUEST, "an event's tag must be one line of text");
    else if (msgpack_pack(arena, event).len + STAMP_ROOM > config->max_event_size)
        query_refuse(query, HTTP_TOO_LARGE, "the event does not fit in max_event_size");
    else if (event_fire(config,
                        arena_printf(arena, "salt/netapi/hook%s%s", *query->rest ? "/" : "", query->rest),
                        event, &err))
        query_answer(query, HTTP_OK, answer);
    else
        query_fail(query, &err);
}

static const struct value *ask_supervisor(const struct query *query, const char *op, struct error *err)
{
    const struct value *answer =
        ipc_ask(query->arena, query->api->master, ENDPOINT_CONTROL, op, NULL, PROBE_TIMEOUT, err);

    if (!answer && !ipc_was_refused(err))
        error_format(err, "the master is not %s", ipc_nobody_listens(err) ? "running" : "responding");
    return answer;
}

static void serve_health(struct query *query)
{
    struct error err;

    if (ask_supervisor(query, "health", &err))
        query_answer_raw(query, "text/plain", BYTES("healthy\n"));
    else
        query_refuse(query, HTTP_UNAVAILABLE, "%s", err.text);
}

static void serve_metrics(struct query *query)
{
    struct error err;
    const struct value *text = ask_supervisor(query, "metrics", &err);

    if (text)
        query_answer_raw(query, "text/plain; version=0.0.4; charset=utf-8", text->text);
    else
        query_refuse(query, HTTP_UNAVAILABLE, "%s", err.text);
}

static const struct route routes[] = {
    {"GET", "/", false, NEEDS_NOTHING, serve_index},
    {"POST", "/", false, NEEDS_TOKEN, serve_chunks},
    {"POST", "/run", false, NEEDS_CREDENTIALS, serve_chunks},
    {"GET", "/login", false, NEEDS_NOTHING, session_serve_prompt, .is_for_sessions = true},
    {"POST", "/login", false, NEEDS_CREDENTIALS, session_serve_login, .is_for_sessions = true},
    {"POST", "/logout", false, NEEDS_TOKEN, session_serve_logout, .is_for_sessions = true},
    {"POST", "/token", false, NEEDS_CREDENTIALS, session_serve_token},
    {"GET", "/minions", true, NEEDS_TOKEN, shortcut_get_minions, .is_for_sessions = true},
    {"POST", "/minions", false, NEEDS_TOKEN, shortcut_post_minions, .is_for_sessions = true},
    {"GET", "/jobs", true, NEEDS_TOKEN, shortcut_get_jobs, .is_for_sessions = true},
    {"GET", "/keys", true, NEEDS_TOKEN, shortcut_get_keys},
    {"POST", "/keys", false, NEEDS_CREDENTIALS, shortcut_post_keys},
    {"GET", "/events", false, NEEDS_TOKEN, streams_serve},
    {"GET", "/health", false, NEEDS_NOTHING, serve_health, .is_probe = true},
    {"GET", "/metrics", false, NEEDS_TOKEN, serve_metrics, "metrics_disable_auth", .is_probe = true},
    {"GET", "/favicon.ico", false, NEEDS_NOTHING, pages_serve_favicon},
    {"POST", "webhook_url", true, NEEDS_TOKEN, serve_hook, "webhook_disable_auth"},
    {"GET", "static_path", true, NEEDS_NOTHING, pages_serve_static},
    {"GET", "app_path", true, NEEDS_NOTHING, pages_serve_app},
};

/* What follows `head` and its slashes, or NULL unless `path` starts with its whole parts. */
static const char *after(const char *path, const char *head)
{
    struct bytes name = bytes_of(head + strspn(head, "/"));

    path += strspn(path, "/");
    while (bytes_ends_with(name, BYTES("/")))
        name.len--;
    if (!bytes_starts_with(bytes_of(path), name) || (name.len && path[name.len] && path[name.len] != '/'))
        return NULL;
    return path + name.len + strspn(path + name.len, "/");
}

static const char *rest_for(const struct query *query, const struct route *route)
{
    const struct call *settings = query->api->settings;
    const char *path = after(query->request->path, call_cstring(settings, "root_prefix"));
    const char *rest =
        path ? after(path, *route->path == '/' ? route->path : call_cstring(settings, route->path)) : NULL;

    if (route->is_for_sessions && !call_bool(settings, "enable_sessions"))
        return NULL;
    return rest && (route->takes_rest || !*rest) ? rest : NULL;
}

bool routes_find(struct query *query)
{
    const char *method = strcmp(query->request->method, "HEAD") == 0 ? "GET" : query->request->method;
    bool has_path = false;

    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        query->rest = rest_for(query, route);
        has_path |= query->rest != NULL;
        if (query->rest && strcmp(route->method, method) == 0) {
            query->route = route;
            return true;
        }
    }
    if (strcmp(method, "OPTIONS") == 0)
        origin_answer_preflight(query);
    else if (has_path)
        query_refuse(query, HTTP_METHOD_NOT_ALLOWED, "that route does not take this method");
    else
        query_refuse(query, HTTP_NOT_FOUND, "there is no such route");
    return false;
}

static bool has_good_token(struct query *query)
{
    struct error err;

    if (!query->token) {
        refusal_format(&err, REFUSAL_NOT_AUTHENTICATED,
                       "this route needs the header X-Auth-Token, from /login");
        query_fail(query, &err);
        return false;
    }

    const struct value *caller =
        gate_ask_with(query->arena, query->api->config, "identify", session_credentials(query), NULL, &err);

    if (!caller)
        query_fail(query, &err);
    return caller && session_admits(query, map_get(caller, "name"));
}

/* A browser that asks for anything else gets the application's page, which finds its own way. */
static bool wants_app(const struct query *query)
{
    const struct route *route = query->route;

    return call_given(query->api->settings, "app") && strcmp(route->method, "GET") == 0 && !route->is_probe &&
           route->serve != pages_serve_static && route->serve != streams_serve &&
           bytes_starts_with(value_content(map_get(query->request->headers, "Accept")), BYTES("text/html"));
}

void routes_serve(struct query *query)
{
    const struct route *route = query->route;
    bool is_open =
        route->need != NEEDS_TOKEN || (route->opened_by && call_bool(query->api->settings, route->opened_by));

    if (wants_app(query))
        pages_serve_app(query);
    else if (is_open || has_good_token(query))
        route->serve(query);
}
