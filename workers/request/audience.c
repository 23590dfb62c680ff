#include "workers/request/audience.h"

#include "common/target/restrict.h"
#include "common/value/merge.h"
#include "store/minions.h"
#include "store/pki/keys.h"
#include "store/pki/syndics.h"
#include "store/resources.h"
#include "transport/client/gate.h"
#include "workers/common/permit.h"
#include "workers/request/job_owner.h"

static struct value *set_of(struct arena *arena, const struct value *ids)
{
    struct value *set = value_map(arena);

    for (size_t i = 0; ids && i < ids->count; i++)
        map_put(set, ids->items[i], value_null());
    return set;
}

static struct value *not_among(struct arena *arena, const struct value *wanted, const struct value *found)
{
    const struct value *seen = set_of(arena, wanted->count ? found : NULL);
    struct value *rest = value_list(arena);

    for (size_t i = 0; i < wanted->count; i++) {
        if (!map_find(seen, wanted->items[i]))
            list_append(rest, wanted->items[i]);
    }
    return rest;
}

/* A syndic never sends grains, so a key that has some is a minion's too. */
static bool leave_out_syndics(struct audience *audience, const struct request *request, struct error *err)
{
    struct arena *arena = request->arena;
    struct database *database = database_open_to_read(request->handler->config, err);
    struct value *silent = value_list(arena);
    bool ok = database != NULL;

    audience->syndics = syndics_list(arena, request->handler->config);
    for (size_t i = 0; ok && i < audience->syndics->count; i++) {
        struct target_subject subject;

        ok = minions_subject(database, arena, value_cstring(audience->syndics->items[i]), &subject, err);
        if (ok && !subject.grains)
            list_append(silent, audience->syndics->items[i]);
    }
    database_close(database);
    audience->expected = not_among(arena, audience->expected, silent);
    list_add_missing(audience->recipients, audience->syndics);
    return ok;
}

/* Returns all that the job may act on. */
static const struct value *add_resources(struct audience *audience, struct arena *arena,
                                         const struct value *fun)
{
    const struct value *resources = audience->resources;
    struct value *touched = value_list(arena);
    struct value *managers = value_map(arena);

    if (!resources->count)
        return audience->expected;
    list_extend(touched, audience->expected);
    list_extend(touched, map_keys(arena, resources));
    for (size_t i = 0; i < resources->count; i++)
        map_put(managers, map_get(resources->entries[i].value, "minion"), value_null());
    list_extend(audience->recipients, not_among(arena, map_keys(arena, managers), audience->recipients));
    if (resources_leave_to_manager(fun))
        list_extend(audience->expected, not_among(arena, map_keys(arena, managers), audience->expected));
    else
        list_extend(audience->expected, map_keys(arena, resources));
    return touched;
}

/* Returns all that the job may act on. */
static const struct value *resolve(struct audience *audience, const struct request *request,
                                   struct value *job, struct error *err)
{
    const struct config *config = request->handler->config;
    struct arena *arena = request->arena;
    struct target_source source = {map_cstring(job, "tgt_type"), map_get(job, "tgt"),
                                   map_cstring(job, "delimiter"), config->nodegroups};
    const struct target *target = target_parse(arena, &source, err);
    const struct value *spelled_out = target ? target_expand_nodegroups(arena, &source, err) : NULL;
    enum unknown_data unknown = config->minion_data_cache ? UNKNOWN_GRAINS_ARE_EMPTY : UNKNOWN_DATA_MATCHES;

    audience->expected = spelled_out ? minions_matching(arena, config, target, unknown, err) : NULL;
    audience->resources = audience->expected ? resources_matching(arena, config, target, err) : NULL;
    if (!audience->resources)
        return NULL;
    map_set(job, "tgt", spelled_out);
    if (strcmp(source.type, "nodegroup") == 0)
        map_set_text(job, "tgt_type", "compound");
    audience->is_by_data = target_needs_data(target);
    audience->recipients = value_list(arena);
    list_extend(audience->recipients, audience->expected);
    if (config->order_masters && !leave_out_syndics(audience, request, err))
        return NULL;

    const struct value *touched = add_resources(audience, arena, map_get(job, "fun"));
    struct value *unknown_ids =
        strcmp(source.type, "list") == 0 ? not_among(arena, target_listed_ids(arena, target), touched) : NULL;

    audience->missing = unknown_ids && !config->order_masters ? unknown_ids : value_list(arena);
    audience->sought = config->order_masters ? unknown_ids : NULL;
    return touched;
}

/* Each can have a minion write any file, or run code other than the function's. */
static bool has_powerful_extras(const struct value *job)
{
    return map_get(job, "ret_kwargs") || map_get(job, "module_executors") || map_get(job, "executor_opts");
}

static enum leave decide(const struct request *request, const struct value *job, const struct value *touched,
                         bool is_by_id, struct error *err)
{
    const struct config *config = request->handler->config;
    const struct caller *caller = &request->caller;
    struct deed deed = {DEED_JOB, map_get(job, "fun"), map_get(job, "arg"), touched, config->order_masters};
    struct deed shell = {DEED_JOB, value_text(request->arena, "cmd.run"), NULL, touched,
                         config->order_masters};

    if (!caller->rules)
        return permit(config, caller, &deed, err);
    if (value_truthy(map_get(request->load, "jid")) &&
        !job_owner_may_choose(request, map_cstring(job, "jid"))) {
        error_format(err, NOT_AUTHORIZED ": that job id is another user's, or may be");
        return LEAVE_REFUSED;
    }
    if (!permit_target(request->arena, config, caller, map_get(request->load, "tgt_type"),
                       map_get(request->load, "tgt"), err))
        return LEAVE_REFUSED;
    /* A command asks that while it waits. Another kind of target would tell of grains or pillar. */
    if (is_by_id && !has_powerful_extras(job) && job_owner_asks_after_job(request, job, touched))
        return LEAVE_ON_THOSE_MINIONS;

    enum leave leave = permit(config, caller, &deed, err);
    enum leave further =
        leave && has_powerful_extras(job) ? access_decide(config, caller, &shell, err) : leave;

    return further < leave ? further : leave;
}

static bool is_from_above(const struct request *request)
{
    return request->caller.rules ? caller_is_syndic(&request->caller)
                                 : map_get(map_get(request->load, "kwargs"), "auth_list") != NULL;
}

bool audience_find(struct audience *audience, struct request *request, struct value *job)
{
    struct error err;
    const struct value *touched = resolve(audience, request, job, &err);

    if (!touched) {
        request_refuse(request, "%s", err.text);
        return false;
    }

    /* Every syndic gets every job. One that means no minion here is not published, and is no fault. */
    if (is_from_above(request) && !touched->count && !audience->syndics)
        return true;

    enum leave leave = decide(request, job, touched, !audience->is_by_data, &err);

    /* The target must reach the syndics as it is, and a minion here might match it by newer grains. */
    if (leave == LEAVE_ON_THOSE_MINIONS && audience->syndics && audience->is_by_data) {
        error_format(&err, NOT_AUTHORIZED
                     ": under order_masters, a rule for some minions allows only targets by id");
        leave = LEAVE_REFUSED;
    }
    if (leave == LEAVE_REFUSED) {
        request_deny(request, err.text);
        return false;
    }
    if (value_is_text(map_get(request->load, "cmd"), "publish"))
        job_owner_mark(request, job, audience->expected);
    audience->only = leave == LEAVE_ON_THOSE_MINIONS && !audience->syndics ? touched : NULL;
    return true;
}

/* Whichever list is shorter. Only the minions here can be named, so what is below them needs the other. */
static struct value *restricted_words(const struct audience *audience, const struct request *request,
                                      const struct target_source *source, bool *is_needed)
{
    struct arena *arena = request->arena;
    struct error err;
    const struct value *accepted = audience->only ? NULL : keys_accepted(request->handler->config, &err);
    const struct value *others = accepted ? not_among(arena, accepted, audience->recipients) : NULL;
    bool reaches_below = audience->syndics || audience->resources->count;

    *is_needed = !others || others->count;
    if (others && (reaches_below || others->count < audience->recipients->count))
        return target_restrict(arena, source, others, true);
    return reaches_below ? NULL
                         : target_restrict(arena, source,
                                           audience->only ? audience->only : audience->recipients, false);
}

struct value *audience_restriction(const struct audience *audience, const struct request *request,
                                   const struct value *job)
{
    struct target_source source = {map_cstring(job, "tgt_type"), map_get(job, "tgt"),
                                   map_cstring(job, "delimiter")};
    struct value *restriction = value_map(request->arena);
    bool is_needed = audience->only;
    const struct value *words =
        audience->is_by_data ? restricted_words(audience, request, &source, &is_needed) : NULL;

    if (!is_needed || (!words && audience->syndics))
        return NULL;
    map_set(restriction, "tgt", words ? words : audience->only ? audience->only : audience->expected);
    map_set_text(restriction, "tgt_type", words ? "compound" : "list");
    return restriction;
}

void audience_report(const struct audience *audience, const struct value *delivery, struct value *reply)
{
    struct arena *arena = reply->arena;
    const struct value *gone = set_of(arena, map_get(delivery, "absent"));
    struct value *absent = value_list(arena);
    struct value *syndics = value_map(arena);

    for (size_t i = 0; gone->count && i < audience->expected->count; i++) {
        const struct value *id = audience->expected->items[i];
        const struct value *manager = map_get(map_find(audience->resources, id), "minion");

        if (map_find(gone, manager ? manager : id))
            list_append(absent, id);
    }
    map_set(reply, "absent", absent);
    map_set(reply, "awaited", map_subset(arena, map_get(delivery, "awaited"), audience->expected));
    /* Whether each is connected; None while it may yet come for the job. */
    for (size_t i = 0; audience->syndics && i < audience->syndics->count; i++) {
        const struct value *id = audience->syndics->items[i];

        map_put(syndics, id,
                map_find(map_get(delivery, "awaited"), id) ? value_null() : value_bool(!map_find(gone, id)));
    }
    if (audience->sought)
        map_set(reply, "sought", audience->sought);
    if (audience->syndics)
        map_set(reply, "syndics", syndics);
}
