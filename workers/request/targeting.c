#include "workers/request/targeting.h"

#include "common/target/restrict.h"
#include "common/value/merge.h"
#include "store/minions.h"
#include "store/pki/keys.h"
#include "store/pki/syndics.h"
#include "store/resources.h"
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
static bool leave_out_syndics(struct targeting *targeting, const struct request *request, struct error *err)
{
    struct arena *arena = request->arena;
    struct database *database = database_open_to_read(request->handler->config, err);
    struct value *silent = value_list(arena);
    bool ok = database != NULL;

    targeting->syndics = syndics_list(arena, request->handler->config);
    for (size_t i = 0; ok && i < targeting->syndics->count; i++) {
        struct target_subject subject;

        ok = minions_subject(database, arena, value_cstring(targeting->syndics->items[i]), &subject, err);
        if (ok && !subject.grains)
            list_append(silent, targeting->syndics->items[i]);
    }
    database_close(database);
    targeting->expected = not_among(arena, targeting->expected, silent);
    list_add_missing(targeting->recipients, targeting->syndics);
    return ok;
}

/* Returns all that the job may act on. */
static const struct value *add_resources(struct targeting *targeting, struct arena *arena,
                                         const struct value *fun)
{
    const struct value *resources = targeting->resources;
    struct value *touched = value_list(arena);
    struct value *managers = value_map(arena);

    if (!resources->count)
        return targeting->expected;
    list_extend(touched, targeting->expected);
    list_extend(touched, map_keys(arena, resources));
    for (size_t i = 0; i < resources->count; i++)
        map_put(managers, map_get(resources->entries[i].value, "minion"), value_null());
    list_extend(targeting->recipients, not_among(arena, map_keys(arena, managers), targeting->recipients));
    if (resources_leave_to_manager(fun))
        list_extend(targeting->expected, not_among(arena, map_keys(arena, managers), targeting->expected));
    else
        list_extend(targeting->expected, map_keys(arena, resources));
    return touched;
}

/* Returns all that the job may act on. */
static const struct value *resolve(struct targeting *targeting, const struct request *request,
                                   struct value *job, struct error *err)
{
    const struct config *config = request->handler->config;
    struct arena *arena = request->arena;
    struct target_source source = {map_cstring(job, "tgt_type"), map_get(job, "tgt"),
                                   map_cstring(job, "delimiter"), config->nodegroups};
    const struct target *target = target_parse(arena, &source, err);
    const struct value *expanded = target ? target_expand_nodegroups(arena, &source, err) : NULL;
    enum unknown_data unknown = config->minion_data_cache ? UNKNOWN_GRAINS_ARE_EMPTY : UNKNOWN_DATA_MATCHES;

    targeting->expected = expanded ? minions_matching(arena, config, target, unknown, err) : NULL;
    targeting->resources = targeting->expected ? resources_matching(arena, config, target, err) : NULL;
    if (!targeting->resources)
        return NULL;
    map_set(job, "tgt", expanded);
    if (strcmp(source.type, "nodegroup") == 0)
        map_set_text(job, "tgt_type", "compound");
    targeting->is_by_data = target_needs_data(target);
    targeting->recipients = value_list(arena);
    list_extend(targeting->recipients, targeting->expected);
    if (config->order_masters && !leave_out_syndics(targeting, request, err))
        return NULL;

    const struct value *touched = add_resources(targeting, arena, map_get(job, "fun"));
    struct value *unknown_ids =
        strcmp(source.type, "list") == 0 ? not_among(arena, target_listed_ids(arena, target), touched) : NULL;

    targeting->missing = unknown_ids && !config->order_masters ? unknown_ids : value_list(arena);
    targeting->sought = config->order_masters ? unknown_ids : NULL;
    return touched;
}

/* Each can have a minion write any file, or run code other than the function's. */
static bool has_powerful_extras(const struct value *job)
{
    return map_get(job, "ret_kwargs") || map_get(job, "module_executors") || map_get(job, "executor_opts");
}

static enum acl_result decide(const struct request *request, const struct value *job,
                              const struct value *touched, bool is_by_id, struct error *err)
{
    const struct config *config = request->handler->config;
    const struct caller *caller = &request->caller;
    struct acl_request asked = {ACL_JOB, map_get(job, "fun"), map_get(job, "arg"), touched,
                                config->order_masters};
    struct acl_request shell = {ACL_JOB, value_text(request->arena, "cmd.run"), NULL, touched,
                                config->order_masters};

    if (!caller->rules)
        return permit(config, caller, &asked, err);
    if (value_truthy(map_get(request->load, "jid")) &&
        !job_owner_may_choose(request, map_cstring(job, "jid"))) {
        refusal_format(err, REFUSAL_NOT_AUTHORIZED, "that job id is another user's, or may be");
        return ACL_REFUSED;
    }
    if (!permit_target(request->arena, config, caller, map_get(request->load, "tgt_type"),
                       map_get(request->load, "tgt"), err))
        return ACL_REFUSED;
    /* A command asks that while it waits. Another kind of target would tell of grains or pillar. */
    if (is_by_id && !has_powerful_extras(job) && job_owner_is_own_find_job(request, job, touched))
        return ACL_ALLOWED_ON_MINIONS;

    enum acl_result result = permit(config, caller, &asked, err);
    enum acl_result further =
        result && has_powerful_extras(job) ? acl_decide(config, caller, &shell, err) : result;

    return further < result ? further : result;
}

static bool is_from_above(const struct request *request)
{
    return request->caller.rules ? caller_is_syndic(&request->caller)
                                 : map_get(map_get(request->load, "kwargs"), "auth_list") != NULL;
}

bool targeting_resolve(struct targeting *targeting, struct request *request, struct value *job)
{
    struct error err;
    const struct value *touched = resolve(targeting, request, job, &err);

    if (!touched) {
        request_refuse(request, "%s", err.text);
        return false;
    }

    /* Every syndic gets every job. One that means no minion here is not published, and is no fault. */
    if (is_from_above(request) && !touched->count && !targeting->syndics)
        return true;

    enum acl_result result = decide(request, job, touched, !targeting->is_by_data, &err);

    /* The target must reach the syndics as it is, and a minion here might match it by newer grains. */
    if (result == ACL_ALLOWED_ON_MINIONS && targeting->syndics && targeting->is_by_data) {
        refusal_format(&err, REFUSAL_NOT_AUTHORIZED,
                       "under order_masters, a rule for some minions allows only targets by id");
        result = ACL_REFUSED;
    }
    if (result == ACL_REFUSED) {
        request_deny(request, err.code, err.text);
        return false;
    }
    if (value_is_text(map_get(request->load, "cmd"), "publish"))
        job_owner_mark(request, job, targeting->expected);
    targeting->only = result == ACL_ALLOWED_ON_MINIONS && !targeting->syndics ? touched : NULL;
    return true;
}

/* Whichever list is shorter. Only the minions here can be named, so what is below them needs the other. */
static struct value *restricted_words(const struct targeting *targeting, const struct request *request,
                                      const struct target_source *source, bool *is_needed)
{
    struct arena *arena = request->arena;
    struct error err;
    const struct value *accepted = targeting->only ? NULL : keys_accepted(request->handler->config, &err);
    const struct value *others = accepted ? not_among(arena, accepted, targeting->recipients) : NULL;
    bool reaches_below = targeting->syndics || targeting->resources->count;

    *is_needed = !others || others->count;
    if (others && (reaches_below || others->count < targeting->recipients->count))
        return target_restrict(arena, source, others, true);
    return reaches_below ? NULL
                         : target_restrict(arena, source,
                                           targeting->only ? targeting->only : targeting->recipients, false);
}

struct value *targeting_restriction(const struct targeting *targeting, const struct request *request,
                                    const struct value *job)
{
    struct target_source source = {map_cstring(job, "tgt_type"), map_get(job, "tgt"),
                                   map_cstring(job, "delimiter")};
    struct value *restriction = value_map(request->arena);
    bool is_needed = targeting->only;
    const struct value *words =
        targeting->is_by_data ? restricted_words(targeting, request, &source, &is_needed) : NULL;

    if (!is_needed || (!words && targeting->syndics))
        return NULL;
    map_set(restriction, "tgt", words ? words : targeting->only ? targeting->only : targeting->expected);
    map_set_text(restriction, "tgt_type", words ? "compound" : "list");
    return restriction;
}

void targeting_report(const struct targeting *targeting, const struct publisher_publish_reply *delivery,
                      struct value *reply)
{
    struct arena *arena = reply->arena;
    const struct value *gone = set_of(arena, delivery->absent);
    struct value *absent = value_list(arena);
    struct value *syndics = value_map(arena);

    for (size_t i = 0; gone->count && i < targeting->expected->count; i++) {
        const struct value *id = targeting->expected->items[i];
        const struct value *manager = map_get(map_find(targeting->resources, id), "minion");

        if (map_find(gone, manager ? manager : id))
            list_append(absent, id);
    }
    map_set(reply, "absent", absent);
    map_set(reply, "awaited", map_subset(arena, delivery->awaited, targeting->expected));
    /* Whether each is connected; None while it may yet come for the job. */
    for (size_t i = 0; targeting->syndics && i < targeting->syndics->count; i++) {
        const struct value *id = targeting->syndics->items[i];

        map_put(syndics, id,
                map_find(delivery->awaited, id) ? value_null() : value_bool(!map_find(gone, id)));
    }
    if (targeting->sought)
        map_set(reply, "sought", targeting->sought);
    if (targeting->syndics)
        map_set(reply, "syndics", syndics);
}
