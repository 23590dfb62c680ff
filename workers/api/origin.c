/*
 * A browser sends the cookie whichever page asks, so only the pages of cors_origin, and the API's own, may
 * use it.
 */
#include "workers/api/api.h"

static const struct value *origin_of(const struct query *query)
{
    return map_get(query->request->headers, "Origin");
}

static bool is_listed(const struct query *query)
{
    const struct value *origin = origin_of(query);

    return origin && !value_is_text(origin, "*") &&
           list_contains(call_value(query->api->settings, "cors_origin"), origin);
}

static bool is_own(const struct query *query)
{
    struct bytes scheme;
    struct bytes host;

    return bytes_cut(value_content(origin_of(query)), BYTES("://"), &scheme, &host) &&
           bytes_equal(host, value_content(map_get(query->request->headers, "Host")));
}

/* A link or an image on another site sends no origin, but a browser still says where the request is from. */
static bool may_use_cookie(const struct query *query)
{
    if (origin_of(query))
        return is_listed(query) || is_own(query);
    return !value_is_text(map_get(query->request->headers, "Sec-Fetch-Site"), "cross-site");
}

const char *origin_find_token(const struct query *query)
{
    const struct value *headers = query->request->headers;
    const struct value *cookies =
        list_split(query->arena, value_content(map_get(headers, "Cookie")), BYTES(";"));

    if (value_truthy(map_get(headers, "X-Auth-Token")))
        return map_cstring(headers, "X-Auth-Token");
    for (size_t i = 0; i < cookies->count && may_use_cookie(query); i++) {
        struct bytes name;
        struct bytes token;

        if (bytes_cut(bytes_trim(cookies->items[i]->text), BYTES("="), &name, &token) &&
            bytes_is(name, SESSION_COOKIE))
            return arena_copy(query->arena, token);
    }
    return NULL;
}

/* As in Salt, any page may make a request with credentials of its own. */
void origin_add_headers(struct query *query)
{
    map_set(query->headers, "Access-Control-Allow-Origin",
            is_listed(query) ? origin_of(query) : value_text(query->arena, "*"));
    map_set_text(query->headers, "Access-Control-Expose-Headers", "X-Auth-Token");
    map_set_text(query->headers, "Vary", "Origin, Accept");
    if (is_listed(query))
        map_set_text(query->headers, "Access-Control-Allow-Credentials", "true");
}

void origin_answer_preflight(struct query *query)
{
    query_answer_raw(query, "text/plain", BYTES(""));
    map_set_text(query->headers, "Access-Control-Allow-Methods", "GET, POST");
    map_set_text(query->headers, "Access-Control-Allow-Headers",
                 "Content-Type, X-Auth-Token, X-Requested-With");
    map_set_text(query->headers, "Access-Control-Max-Age", "1400");
}
