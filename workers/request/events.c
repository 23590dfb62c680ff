/* The events that minions send. */
#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "transport/rpc/store.h"
#include "workers/request/returns.h"
#include "workers/request/syndics.h"
#include "workers/request/table.h"

/* The master's own tags. A minion that could fire them could pass for the master, or for another minion. */
static const char *const reserved_tags[] = {
    "salt/job/*",    "salt/auth",        "salt/key",      "salt/run/*",      "salt/wheel/*",
    "salt/cloud/*",  "salt/cluster/*",   "salt/batch/*",  "salt/presence/*", "salt/minion/*",
    "salt/beacon/*", "minion/refresh/*", "salt/syndic/*", "syndic/*",        "salt/netapi/*",
};

/* Whether `rest` is the id, or starts with it as a whole part. */
static bool starts_with_id(struct bytes rest, const char *id)
{
    size_t len = strlen(id);

    return bytes_starts_with(rest, bytes_of(id)) && (rest.len == len || rest.data[len] == '/');
}

static bool after_prefix(struct bytes tag, struct bytes prefix, struct bytes *rest)
{
    *rest = bytes_from(tag, prefix.len);
    return bytes_starts_with(tag, prefix);
}

static bool is_own_tag(struct bytes tag, const char *id)
{
    struct bytes rest;
    struct bytes part;

    if (after_prefix(tag, BYTES("salt/minion/"), &rest) || after_prefix(tag, BYTES("salt/beacon/"), &rest) ||
        after_prefix(tag, BYTES("salt/syndic/"), &rest) || after_prefix(tag, BYTES("syndic/"), &rest))
        return starts_with_id(rest, id);
    /* salt/job/JID/prog/ID/N and salt/job/JID/start/ID */
    return after_prefix(tag, BYTES("salt/job/"), &rest) && bytes_cut(rest, BYTES("/"), &part, &rest) &&
           bytes_cut(rest, BYTES("/"), &part, &rest) && (bytes_is(part, "prog") || bytes_is(part, "start")) &&
           starts_with_id(rest, id);
}

static bool may_fire(const char *tag, const char *id)
{
    /* An empty line ends a tag on the bus, so a newline would let the rest pose as the data. */
    if (!*tag || strchr(tag, '\n'))
        return false;
    for (size_t i = 0; i < COUNT_OF(reserved_tags); i++) {
        if (glob_matches(bytes_of(reserved_tags[i]), bytes_of(tag)))
            return is_own_tag(bytes_of(tag), id);
    }
    return true;
}

static struct value *copy_to_show(struct arena *arena, const char *tag, const struct value *data)
{
    if (strstr(tag, "salt/job/") || strstr(tag, "salt/run/"))
        return returns_redact_arguments(arena, data);

    struct value *copy = value_map(arena);

    map_update(copy, data);
    return copy;
}

static void forward(struct request *request, const char *tag, const struct value *data)
{
    if (!tag || !may_fire(tag, request->id) || !value_is(data, VALUE_MAP)) {
        log_warning(
            "Dropped the event '%.200s' from %s: its tag is not the minion's to use, or its data is no map",
            tag ? tag : "", request_sender(request));
        request->handler->refused++;
        return;
    }

    struct value *stamped = copy_to_show(request->arena, tag, data);

    map_set_text(stamped, "id", request->id);
    event_send(request->handler->events, tag, stamped);
}

/* Under the syndic's own prefix all are passed on, and under their own tag those of the minions behind it. */
static void forward_from_below(struct request *request, const char *pretag, const char *tag,
                               const struct value *data)
{
    struct value *stamped = copy_to_show(request->arena, tag, data);
    const char *id = map_cstring(data, "id");

    map_set_text(stamped, "syndic", request->id);
    syndic_note_job(request, tag, data);
    event_send(request->handler->events, arena_printf(request->arena, "%s/%s", pretag, tag), stamped);
    if (id ? may_fire(tag, id) && syndic_speaks_for(request, id) : may_fire(tag, request->id))
        event_send(request->handler->events, tag, stamped);
}

static void forward_one_of_many(struct request *request, const struct value *event)
{
    const char *pretag = map_cstring(request->load, "pretag");
    const char *tag = map_cstring(event, "tag");
    const struct value *data = map_get(event, "data") ? map_get(event, "data") : event;

    if (!tag || !pretag) {
        forward(request, tag, data);
    } else if (request->handler->config->order_masters && !strchr(tag, '\n') && data->type == VALUE_MAP &&
               strcmp(pretag, arena_printf(request->arena, "syndic/%s", request->id)) == 0) {
        forward_from_below(request, pretag, tag, data);
    } else {
        forward(request, arena_printf(request->arena, "%s/%s", pretag, tag), data);
        forward(request, tag, data);
    }
}

static void forward_all(struct request *request)
{
    struct value *load = request->load;
    const struct value *events = map_get(load, "events");

    map_remove(load, "ts");
    map_remove(load, "sig");
    if (value_is_text(map_get(load, "tag"),
                      arena_printf(request->arena, "salt/syndic/%s/start", request->id)))
        syndic_note(request);
    if (value_is_none(events))
        forward(request, map_cstring(load, "tag"), load);
    for (size_t i = 0; !value_is_none(events) && i < events->count; i++)
        forward_one_of_many(request, events->items[i]);
    request_answer(request, NULL);
}

static void on_start_noted(void *request, const struct value *result UNUSED, const char *failure UNUSED)
{
    forward_all(request);
}

/* Whoever hears of a minion's start can target it by its pillar (store/usual_pillar.h). */
static void serve_minion_event(struct request *request)
{
    if (request->handler->config->minion_data_cache &&
        value_is_text(map_get(request->load, "tag"),
                      arena_printf(request->arena, "salt/minion/%s/start", request->id)))
        store_start_minion_send(request->handler->store, &(struct store_start_minion){request->id},
                                on_start_noted, request);
    else
        forward_all(request);
}

const struct request_kind event_requests[] = {
    {"_minion_event", SENDER_MINION, serve_minion_event, FIELDS(TAKES("events", FIELD_LIST))},
    {0},
};
