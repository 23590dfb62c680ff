#include "modules/common/sdb.h"

#include "common/base/redact.h"
#include "common/format/json.h"
#include "common/value/print.h"
#include "render/gpg.h"
#include "transport/http/client.h"

static const char *const request_settings[] = {"url",        "method",  "data", "header_dict",
                                               "verify_ssl", "backend", NULL};

bool sdb_address_in_host(const struct host *host, const struct value *uri, struct sdb_address *address)
{
    return sdb_parse(address, uri, host->config->values) || sdb_parse(address, uri, host->pillar);
}

/* From NAME=TEXT&NAME=TEXT. */
static struct value *variables_of(struct arena *arena, struct bytes query)
{
    struct value *variables = value_map(arena);
    struct bytes pair;
    struct bytes name;
    struct bytes text;

    while (query.len) {
        bytes_cut(query, BYTES("&"), &pair, &query);
        bytes_cut(pair, BYTES("="), &name, &text);
        map_put(variables, value_string(arena, name), value_string(arena, text));
    }
    return variables;
}

static bool check_request(struct call *call, const struct value *settings, struct bytes name)
{
    if (!map_cstring(settings, "url"))
        return error_set(call->err, "the sdb profile has no url under '%.*s'", BYTES_ARGS(name));

    const struct value *other = map_other_key(settings, request_settings);

    return !other || error_set(call->err, "Brine's sdb driver rest does not implement the setting %s",
                               value_str(call->arena, other));
}

static struct value *fetch_json(struct call *call, const char *url, const struct value *settings)
{
    const struct value *verify = map_get(settings, "verify_ssl");
    const char *shown = url_shown(call->arena, url);
    struct http_request request = {url, map_cstring(settings, "method"), map_get(settings, "header_dict"),
                                   .unverified = verify && !value_truthy(verify), .decompresses = true};
    struct http_response response;

    if (map_get(settings, "data"))
        request.body = bytes_of(value_str(call->arena, map_get(settings, "data")));
    if (!http_send(call->arena, call->host->config, &request, &response, call->err))
        return NULL;
    if (!http_succeeded(&response))
        return call_fail(call, "%s answered with status %ld", shown, response.status);
    return json_load(call->arena, response.body, shown, call->err);
}

/* The key is NAME?VARIABLES: the profile has a request under that name, whose url is a template. */
static struct value *read_rest(struct call *call, const struct sdb_address *address)
{
    struct bytes name;
    struct bytes query;

    bytes_cut(bytes_of(address->key), BYTES("?"), &name, &query);

    const struct value *settings = map_get_bytes(address->profile, name);

    if (!check_request(call, settings, name))
        return NULL;

    struct render_source source = {call->host, map_get(settings, "url")->text, "the sdb url",
                                   .context = variables_of(call->arena, query)};
    const struct value *url = renderer_run(call->arena, &source, "jinja", call->err);

    return url ? fetch_json(call, value_content(url).data, settings) : NULL;
}

struct value *sdb_resolve(struct call *call, const struct value *uri)
{
    struct sdb_address address;

    if (!bytes_starts_with(value_content(uri), BYTES("sdb://")))
        return value_copy(call->arena, uri);
    /* The address itself would pass for the password that it stands for. */
    if (!sdb_address_in_host(call->host, uri, &address))
        return call_fail(call, "%s is not sdb://PROFILE/KEY with a profile that has a driver",
                         uri->text.data);
    if (sdb_is_plain(&address))
        return sdb_read(call->arena, &address, call->err);
    if (strcmp(address.driver, "rest") == 0)
        return read_rest(call, &address);
    if (!sdb_has_driver(address.driver))
        return call_fail(call, "Brine has no sdb driver named %s; it has env, yaml and rest", address.driver);

    const struct value *sealed = sdb_read(call->arena, &address, call->err);

    return sealed ? gpg_decrypt(call->arena, call->host->config, sealed, call->err) : NULL;
}
