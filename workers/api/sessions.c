/* Logging in and out. A session is the master's token, so it holds at every brine-api of a cluster. */
#include "transport/client/gate.h"
#include "workers/api/api.h"

struct value *session_credentials(const struct query *query)
{
    struct value *credentials = value_map(query->arena);

    map_set_text(credentials, "token", query->token);
    return credentials;
}

bool session_admits(struct query *query, const struct value *name)
{
    const struct value *acl = call_value(query->api->settings, "api_acl");
    const struct value *users = map_get(acl, "users");
    const struct value *own = name ? map_find(users, name) : NULL;
    const struct value *given = own ? own : map_get(users, "*");
    struct value *addresses = value_list(query->arena);
    struct error err;

    if (value_is(given, VALUE_LIST))
        list_extend(addresses, given);
    else if (given)
        list_append(addresses, given);
    if (!acl->count || list_contains(addresses, value_text(query->arena, "*")) ||
        list_contains(addresses, value_text(query->arena, query->request->address)))
        return true;
    refusal_format(&err, REFUSAL_NOT_AUTHENTICATED, "api_acl does not let that user in from %s",
                   query->request->address);
    query_fail(query, &err);
    return false;
}

void session_serve_prompt(struct query *query)
{
    map_set_text(query->headers, "WWW-Authenticate", "Session");
    query_return(query, value_text(query->arena, "Please log in"));
}

static struct value *make_token(struct query *query, const struct value *chunk)
{
    static const char *const fields[] = {"eauth", "username", "password", "token_expire", NULL};
    struct arena *arena = query->arena;
    const char *unknown = chunk_unknown_field(arena, chunk, fields, NULL);
    struct error err;

    if (!session_admits(query, map_get(chunk, "username")))
        return NULL;

    struct gate_make_token asked = {.token_expire = map_get(chunk, "token_expire")};
    struct value *login = gate_ask_with(arena, query->api->config, unknown ? "identify" : "make_token",
                                        MAP_PICK(arena, chunk, "eauth", "username", "password"),
                                        gate_make_token_pack(arena, &asked), &err);

    if (!login)
        query_fail(query, &err);
    else if (unknown)
        query_refuse(query, HTTP_BAD_REQUEST, "a login takes no field '%.100s'", unknown);
    return unknown ? NULL : login;
}

static void set_cookie(struct query *query, const char *token, double seconds)
{
    const char *secure = call_bool(query->api->settings, "disable_ssl") ? "" : "; Secure";

    map_set(query->headers, "Set-Cookie",
            value_printf(query->arena, SESSION_COOKIE "=%s; Max-Age=%.0f; Path=/; HttpOnly%s", token, seconds,
                         secure));
}

void session_serve_login(struct query *query)
{
    const struct value *chunks = query_chunks(query);
    const struct value *login = chunks ? make_token(query, chunks->items[0]) : NULL;
    struct value *sessions = value_list(query->arena);

    if (!login)
        return;

    struct value *session = MAP_PICK(query->arena, login, "token", "expire", "start", "eauth", "perms");

    map_set(session, "user", map_get(login, "name"));
    list_append(sessions, session);
    map_set(query->headers, "X-Auth-Token", map_get(login, "token"));
    set_cookie(query, map_cstring(login, "token"),
               value_number(map_get(login, "expire"), 0) - value_number(map_get(login, "start"), 0));
    query_return(query, sessions);
}

void session_serve_token(struct query *query)
{
    const struct value *chunks = query_chunks(query);
    struct value *logins = value_list(query->arena);

    for (size_t i = 0; chunks && i < chunks->count; i++) {
        const struct value *login = make_token(query, chunks->items[i]);

        if (!login)
            return;
        list_append(logins, login);
    }
    if (chunks)
        query_answer(query, HTTP_OK, logins);
}

void session_serve_logout(struct query *query)
{
    struct error err;

    if (!gate_ask_with(query->arena, query->api->config, "drop_token", session_credentials(query), NULL,
                       &err)) {
        query_fail(query, &err);
        return;
    }
    set_cookie(query, "", 0);
    query_return(query, value_text(query->arena, "Your token has been cleared"));
}
