#include "modules/common/scheduler.h"

#include "common/format/yaml.h"
#include "modules/common/schedule/offline.h"
#include "system/arguments.h"
#include "transport/ipc/ask.h"
#include "transport/rpc/scheduler.h"

static const double TIMEOUT = 30;

static struct scheduler_request request_about(struct call *call, const char *name)
{
    struct bytes module;
    struct bytes function;

    bytes_cut(bytes_of(call->name), BYTES("."), &module, &function);
    return (struct scheduler_request){.topic = arena_copy(call->arena, module), .name = name};
}

/* Even with `offline`, a running minion is asked, or its next save would undo the change. */
static struct value *send_request(struct call *call, const char *op, struct scheduler_request request)
{
    const struct value *body = scheduler_request_pack(call->arena, &request);
    struct value *result =
        ipc_ask(call->arena, call->host->config, ENDPOINT_SCHEDULER, op, body, TIMEOUT, call->err);

    if (result || !ipc_nobody_listens(call->err))
        return result;
    if (!declared_bool(call, "offline"))
        return call_fail(call, "%s needs a running minion", call->name);
    if (strcmp(op, "describe") == 0)
        return offline_describe(call->arena, call->host, call->err);
    if (!request.persist)
        return call_fail(call, "without a running minion, a change that does not persist would be lost");
    return offline_put(call->arena, call->host->config, request.name, request.entry, request.test, call->err)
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
    struct scheduler_request request = request_about(call, name);

    request.entry = entry;
    request.test = call_bool(call, "test");
    request.persist = call_bool(call, "persist");
    return send_request(call, "put", request);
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

struct value *scheduler_result(struct call *call, bool result, const char *format, ...)
{
    struct value *reply = value_map(call->arena);
    va_list arguments;

    va_start(arguments, format);
    map_set_text(reply, "comment", arena_vprintf(call->arena, format, arguments));
    va_end(arguments);
    map_set(reply, "result", value_bool(result));
    call->retcode = !result;
    return reply;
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
