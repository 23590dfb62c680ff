#include "workers/request/table.h"

#include "common/base/log.h"
#include "store/jid.h"
#include "store/secrets.h"

static const struct request_kind *const parts[] = {
    signin_requests, publish_requests, history_requests, report_requests,
    pillar_requests, file_requests,    peer_requests,
};

static const struct request_kind *find_kind(const struct value *cmd)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const struct request_kind *kind = parts[i]; kind->cmd; kind++) {
            if (value_is_text(cmd, kind->cmd))
                return kind;
        }
    }
    return NULL;
}

static bool may_send(const struct request *request, enum sender sender)
{
    switch (sender) {
    case SENDER_ANYONE:
        return !request->is_sealed && !request->is_local;
    case SENDER_OPERATOR:
        return request->is_local ||
               (!request->is_sealed &&
                secrets_is_local_key(request->handler->config, value_content(map_get(request->load, "key"))));
    case SENDER_LOCAL:
        return request->is_local;
    case SENDER_ANY_MINION:
        return request->is_sealed;
    case SENDER_MINION:
        return request->is_sealed && request->id;
    }
    return false;
}

static bool fits(const struct value *value, enum field_type type)
{
    switch (type) {
    case FIELD_ANY:
        return value != NULL;
    case FIELD_TEXT:
        return value_is(value, VALUE_TEXT) && value_cstring(value);
    case FIELD_STRING:
        return value_is_string(value);
    case FIELD_INT:
        return value_is(value, VALUE_INT);
    case FIELD_LIST:
        return value_is(value, VALUE_LIST);
    case FIELD_MAP:
        return value_is(value, VALUE_MAP);
    case FIELD_JID:
        return jid_valid(value_content(value));
    }
    return false;
}

static const char *find_bad_field(const struct value *load, const struct request_field *fields)
{
    for (; fields->name; fields++) {
        const struct value *value = map_get(load, fields->name);
        bool left_out = value_is_none(value) || (fields->type == FIELD_JID && value_is_text(value, ""));

        if (!(fields->optional && left_out) && !fits(value, fields->type))
            return fields->name;
    }
    return NULL;
}

/* In the form that Salt's clients turn into an exception. */
static void deny_client(struct request *request, const char *message)
{
    struct value *reply = value_map(request->arena);
    struct value *error = value_map(request->arena);

    log_warning("Refused a request from %s: %s", request_sender(request), message);
    request->handler->refused++;
    map_set_text(error, "name", "AuthenticationError");
    map_set_text(error, "message", message);
    map_set(reply, "error", error);
    request_answer(request, reply);
}

static void serve_unknown(struct request *request, const char *cmd)
{
    const char *message =
        arena_printf(request->arena, "Brine's master does not serve the request '%.100s'", cmd);

    if (request->is_local) {
        request_refuse(request, "%s", message);
    } else if (request->is_sealed) {
        log_warning("%s, which %s sent", message, request_sender(request));
        request_answer(request, value_map(request->arena));
    } else {
        deny_client(request, message);
    }
}

void table_serve(struct request *request)
{
    const struct value *cmd = map_get(request->load, "cmd");
    const struct request_kind *kind = find_kind(cmd);

    if (!kind) {
        serve_unknown(request, value_content(cmd).data);
        return;
    }

    const char *bad_field = find_bad_field(request->load, kind->fields);

    if (may_send(request, kind->sender) && !bad_field)
        kind->serve(request);
    else if (may_send(request, kind->sender))
        request_refuse(request, "%s has no proper '%s'", kind->cmd, bad_field);
    else if (kind->sender == SENDER_OPERATOR && !request->is_sealed)
        deny_client(request, "Authentication error occurred: the local key is missing or wrong");
    else
        request_refuse(request, "it may not send %s", kind->cmd);
}
