#include "modules/common/scheduler.h"

#include "common/format/yaml.h"
#include "modules/common/schedule/offline.h"
#include "transport/ipc/ask.h"

static const double TIMEOUT = 30;

static struct value *request_about(struct call *call, const char *name)
{
    struct value *body = value_map(call->arena);
    struct bytes module;
    struct bytes function;

    bytes_cut(bytes_of(call->name), BYTES("."), &module, &function);
    map_set(body, "topic", value_string(call->arena, module));
    if (name)
        map_set_text(body, "name", name);
    return body;
}

/* A minion that does run is asked even so, or its next save would undo the change. */
static struct value *send_request(struct call *call, const char *op, const struct value *body)
{
    struct value *result =
        ipc_ask(call->arena, call->host->config, ENDPOINT_SCHEDULER, op, body, TIMEOUT, call->err);

    if (result || !ipc_nobody_listens(call->err))
        return result;
    if (!value_truthy(call_if_declared(call, "offline")))
        return call_fail(call, "%s needs a running minion", call->name);
    if (strcmp(op, "describe") == 0)
        return offline_describe(call->arena, call->host, call->err);
    if (!value_truthy(map_get(body, "persist")))
        return call_fail(call, "without a running minion, a change that does not persist would be lost");
    return offline_put(call->arena, call->host->config, map_cstring(body, "name"), map_get(body, "entry"),
                       value_truthy(map_get(body, "test")), call->err)
               ? value_null()
               : NULL;
}

struct value *scheduler_ask(struct call *call, const char *op, const char *name)
{
    return send_request(call, op, request_about(call, name));
}

struct value *scheduler_describe(struct call *call)
{
    return scheduler_ask(call, "describe", NULL);
}

bool scheduler_put(struct call *call, const char *name, const struct value *entry)
{
    struct value *body = request_about(call, name);

    map_set(body, "entry", entry);
    map_set(body, "test", call_value(call, "test"));
    map_set(body, "persist", call_value(call, "persist"));
    return send_request(call, "put", body);
}

struct value *scheduler_own_entry(struct call *call, const char *name)
{
    const struct value *entries = scheduler_describe(call);
    struct value *entry = map_get(map_get(entries, "own"), name);

    if (entry || !entries)
        return entry;
    if (map_get(map_get(entries, "pillar"), name))
        return call_fail(call, "it comes from the pillar, and must be changed there");
    return call_fail(call, "it does not exist");
}

struct value *scheduler_verdict(struct call *call, bool result, const char *format, ...)
{
    struct value *verdict = value_map(call->arena);
    va_list arguments;

    va_start(arguments, format);
    map_set_text(verdict, "comment", arena_vprintf(call->arena, format, arguments));
    va_end(arguments);
    map_set(verdict, "result", value_bool(result));
    call->retcode = !result;
    return verdict;
}

struct value *scheduler_yaml(struct call *call, const char *key, const struct value *entries)
{
    struct value *document = value_map(call->arena);
    struct buffer text = {0};

    map_set(document, key, entries);
    if (yaml_write(&text, document, &(struct yaml_style){YAML_LAYOUT_BLOCK}, call->err))
        return value_from_buffer(call->arena, &text);
    buffer_free(&text);
    return NULL;
}
