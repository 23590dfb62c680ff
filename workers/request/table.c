#include "workers/request/table.h"

#include "common/base/log.h"
#include "store/jid.h"
#include "workers/request/callers.h"

const struct request_kind *const request_parts[] = {
    signin_requests,   subscriber_requests,
    publish_requests,  job_cache_requests,
    report_requests,   pillar_requests,
    file_requests,     state_requests,
    peer_requests,     caller_requests,
    syndic_requests,   event_requests,
    resource_requests, NULL,
};

static const struct request_kind *find_kind(const struct value *cmd)
{
    for (size_t i = 0; request_parts[i]; i++) {
        for (const struct request_kind *kind = request_parts[i]; kind->cmd; kind++) {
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
    case SENDER_CALLER:
        return !request->is_sealed;
    case SENDER_LOCAL:
        return request->is_local && !map_get(request->load, "caller");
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
        request_deny(request, 0, message);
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

    log_about(map_cstring(request->load, "jid"), request->id);
    if (kind->is_unrepeatable)
        request_report_stage(request, STAGE_UNREPEATABLE);
    if (!may_send(request, kind->sender))
        request_refuse(request, "it may not send %s", kind->cmd);
    else if (bad_field)
        request_refuse(request, "%s has no proper '%s'", kind->cmd, bad_field);
    else if (kind->sender == SENDER_CALLER)
        callers_identify(request, kind->serve);
    else
        kind->serve(request);
}
