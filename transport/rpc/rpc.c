#include "transport/rpc/rpc.h"

#include "common/base/log.h"

static const char *const type_names[] = {
    [RPC_TEXT] = "text without a NUL",
    [RPC_BOOL] = "a bool",
    [RPC_INT] = "an int",
    [RPC_NUMBER] = "a number",
    [RPC_TRISTATE] = "a bool",
    [RPC_STRING] = "text or bytes",
    [RPC_LIST] = "a list",
    [RPC_MAP] = "a map",
    [RPC_ANY] = "a value",
};

/* NULL if the field is left out. */
static const struct value *pack_field(struct arena *arena, const struct rpc_field *field, const void *member)
{
    bool is_required = field->presence == RPC_REQUIRED;

    switch (field->type) {
    case RPC_TEXT:
        return *(const char *const *)member ? value_text(arena, *(const char *const *)member) : NULL;
    case RPC_BOOL:
        return *(const bool *)member || is_required ? value_bool(*(const bool *)member) : NULL;
    case RPC_INT:
        return *(const int64_t *)member || is_required ? value_int(arena, *(const int64_t *)member) : NULL;
    case RPC_NUMBER:
        return *(const double *)member != 0 || is_required ? value_float(arena, *(const double *)member)
                                                           : NULL;
    default:
        return *(const struct value *const *)member;
    }
}

struct value *rpc_pack(struct arena *arena, const struct rpc_field *fields, const void *message)
{
    struct value *body = value_map(arena);

    for (const struct rpc_field *field = fields; field->key; field++) {
        const struct value *value = pack_field(arena, field, (const char *)message + field->offset);

        if (value)
            map_set(body, field->key, value);
    }
    return body;
}

static bool has_type(const struct value *value, enum rpc_type type)
{
    switch (type) {
    case RPC_TEXT:
        return value_cstring(value) != NULL;
    case RPC_BOOL:
    case RPC_TRISTATE:
        return value->type == VALUE_BOOL;
    case RPC_INT:
        return value->type == VALUE_INT;
    case RPC_NUMBER:
        return value->type == VALUE_INT || value->type == VALUE_FLOAT;
    case RPC_STRING:
        return value_is_string(value);
    case RPC_LIST:
        return value->type == VALUE_LIST;
    case RPC_MAP:
        return value->type == VALUE_MAP;
    case RPC_ANY:
        return true;
    }
    return false;
}

static void unpack_field(const struct value *value, enum rpc_type type, void *member)
{
    switch (type) {
    case RPC_TEXT:
        *(const char **)member = value->text.data;
        break;
    case RPC_BOOL:
        *(bool *)member = value->boolean;
        break;
    case RPC_INT:
        *(int64_t *)member = value->integer;
        break;
    case RPC_NUMBER:
        *(double *)member = value_number(value, 0);
        break;
    default:
        *(const struct value **)member = value;
    }
}

bool rpc_unpack(const char *op, const struct rpc_field *fields, const struct value *body, void *message,
                struct error *err)
{
    if (!value_is_none(body) && body->type != VALUE_MAP)
        return error_set(err, "the message '%s' must be a map, not %s", op, value_type_name(body));
    for (const struct rpc_field *field = fields; field->key; field++) {
        const struct value *value = map_get(body, field->key);

        if (field->type == RPC_ANY ? !value : value_is_none(value)) {
            if (field->presence == RPC_REQUIRED)
                return error_set(err, "the message '%s' lacks the field '%s'", op, field->key);
        } else if (has_type(value, field->type)) {
            unpack_field(value, field->type, (char *)message + field->offset);
        } else {
            return error_set(err, "the field '%s' of the message '%s' must be %s, not %s", field->key, op,
                             type_names[field->type], value_type_name(value));
        }
    }
    return true;
}

bool rpc_receive(struct ipc_request *request, const struct rpc_field *fields, void *message)
{
    static double last_refusal;
    struct error err;

    if (rpc_unpack(request->op, fields, request->body, message, &err))
        return true;
    /* A sender that wants no reply would never hear of it. */
    if (log_limit_allows(&last_refusal))
        log_warning("Refused a request from another process: %s", err.text);
    ipc_refuse(request, "%s", err.text);
    return false;
}

struct open_call *rpc_send(struct ipc *ipc, const char *op, const struct rpc_field *fields,
                           const void *message, ipc_done *done, void *context)
{
    struct arena *arena = arena_new();
    struct open_call *call = ipc_call(ipc, op, rpc_pack(arena, fields, message), done, context);

    arena_free(arena);
    return call;
}

void rpc_tell(struct ipc *ipc, const char *op, const struct rpc_field *fields, const void *message)
{
    struct arena *arena = arena_new();

    ipc_tell(ipc, op, rpc_pack(arena, fields, message));
    arena_free(arena);
}
