/* Publishing a job: resolve its target, store it, seal and sign it, and hand it to the publisher. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "store/minions.h"
#include "store/salt_jobs.h"
#include "store/secrets.h"
#include "transport/channel/sealed.h"
#include "transport/client/job.h"
#include "workers/request/table.h"

/* What a client may add to a job, in its `kwargs`. */
static const char *const passed_on[] = {JOB_EXTRAS};

struct publication {
    struct request *request;
    struct value *job;
    struct value *minions;
    struct value *missing; /* listed by name, but not accepted */
    bool everyone;         /* the master's data may be stale, so each minion must match for itself */
};

static void answer(const struct publication *publication, const struct value *delivery)
{
    struct arena *arena = publication->request->arena;
    struct value *reply = value_map(arena);
    struct value *load = value_map(arena);

    map_set(load, "jid", delivery ? map_get(publication->job, "jid") : value_null());
    map_set(load, "minions", publication->minions);
    map_set(load, "missing", publication->missing);
    if (delivery && publication->request->is_local)
        map_update(load, delivery);
    map_set_text(reply, "enc", "clear");
    map_set(reply, "load", load);
    request_answer(publication->request, publication->request->is_local ? load : reply);
}

static void on_delivered(void *context, const struct value *delivery, const char *failure)
{
    struct publication *publication = context;

    if (delivery)
        answer(publication, delivery);
    else
        request_fail(publication->request, "the job %s may not have gone out: %s",
                     map_cstring(publication->job, "jid"), failure);
}

/* The steady clock, so that it also rises from one handler process to the next. A cluster has only the date.
 */
static int64_t next_serial(const struct config *config)
{
    static int64_t last;
    int64_t now = config->cluster_id ? clock_unix_micros() : (int64_t)(clock_steady() * 1e6);

    last = now > last ? now : last + 1;
    return last;
}

static struct value *seal(struct request *request, const struct value *job, int64_t serial, struct error *err)
{
    const struct config *config = request->handler->config;
    struct arena *arena = request->arena;
    struct value *numbered = value_map(arena);
    struct value *outer = value_map(arena);
    struct master_secrets secrets;
    enum rsa_hash hash;

    /* Here too, so that no job goes out under a key that a minion deleted a moment ago still holds. */
    if (!secrets_rotate_if_requested(config, err) || !secrets_read(config, &secrets, err))
        return NULL;
    map_update(numbered, job);
    map_set_int(numbered, config->cluster_id ? JOB_PUBLISHED_AT : "serial", serial);

    struct bytes sealed = envelope_seal(arena, &secrets.aes, numbered, BYTES(""));

    WIPE(secrets);
    if (sealed.len > MSGPACK_MAX_STRING) {
        error_set(err, "the job is larger than the 50 MiB that a publication may be");
        return NULL;
    }
    map_set_text(outer, "enc", "aes");
    map_set(outer, "load", value_bytes(arena, sealed));
    if (config->sign_pub_messages && rsa_hash_parse("PKCS1v15", config->publish_signing_algorithm, &hash)) {
        map_set(outer, "sig",
                value_bytes(arena, rsa_sign(arena, request->handler->master_key, hash, sealed)));
        map_set_text(outer, "sig_algo", config->publish_signing_algorithm);
    }
    return value_bytes(arena, msgpack_pack(arena, outer));
}

static void announce(const struct publication *publication)
{
    struct arena *arena = publication->request->arena;
    const struct value *job = publication->job;
    struct value *event = MAP_PICK(arena, job, "jid", "tgt_type", "tgt", "user", "fun", "arg");

    map_set(event, "minions", publication->minions);
    map_set(event, "missing", publication->missing);
    event_send(publication->request->handler->events,
               arena_printf(arena, "salt/job/%s/new", map_cstring(job, "jid")), event);
    log_info("The user %s published %s as the job %s", map_cstring(job, "user"),
             value_str(arena, map_get(job, "fun")), map_cstring(job, "jid"));
}

static void on_stored(void *context, const struct value *stored, const char *failure)
{
    struct publication *publication = context;
    struct request *request = publication->request;
    struct value *order = value_map(request->arena);
    int64_t serial = next_serial(request->handler->config);
    struct error err;
    const struct value *payload = stored ? seal(request, publication->job, serial, &err) : NULL;

    if (!payload) {
        request_fail(request, "the job was not published: %s", stored ? err.text : failure);
        return;
    }
    announce(publication);
    map_set(order, "payload", payload);
    map_set_int(order, "serial", serial);
    map_set(order, "minions", publication->minions);
    map_set(order, "everyone", value_bool(publication->everyone));
    map_set(order, "timeout",
            value_float(request->arena,
                        value_number(map_get(request->load, "timeout"), request->handler->config->timeout)));
    ipc_call(request->handler->cluster ? request->handler->cluster : request->handler->publisher, "publish",
             order, on_delivered, publication);
}

static void set_or(struct value *job, const struct value *load, const char *key, const struct value *fallback)
{
    map_set(job, key, value_is_none(map_get(load, key)) ? fallback : map_get(load, key));
}

/* Salt's own client has named ext_job_cache already. */
static const struct value *returners_of(const struct request *request)
{
    const char *cache = request->is_local ? request->handler->config->ext_job_cache : NULL;
    const char *named = map_cstring(request->load, "ret");

    if (cache && named && *named)
        return value_printf(request->arena, "%s,%s", named, cache);
    return value_text(request->arena, cache ? cache : named ? named : "");
}

static struct value *make_job(struct request *request)
{
    struct arena *arena = request->arena;
    const struct value *load = request->load;
    const struct value *extras = map_get(load, "kwargs");
    struct value *job = value_map(arena);

    set_or(job, load, "fun", value_null());
    set_or(job, load, "arg", value_list(arena));
    map_set(job, "tgt", map_get(load, "tgt"));
    set_or(job, load, "tgt_type", value_text(arena, "glob"));
    map_set(job, "ret", returners_of(request));
    set_or(job, load, "user", value_text(arena, "root"));
    if (value_truthy(map_get(load, "jid")))
        map_set(job, "jid", map_get(load, "jid"));
    else
        map_set_text(job, "jid", request_new_jid(request));
    if (request->handler->config->master_id)
        map_set_text(job, "master_id", request->handler->config->master_id);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        if (value_truthy(map_get(extras, passed_on[i])))
            map_set(job, passed_on[i], map_get(extras, passed_on[i]));
    }
    return job;
}

static struct value *not_among(struct arena *arena, const struct value *wanted, const struct value *found)
{
    struct value *seen = value_map(arena);
    struct value *rest = value_list(arena);

    for (size_t i = 0; wanted->count && i < found->count; i++)
        map_put(seen, found->items[i], value_null());
    for (size_t i = 0; i < wanted->count; i++) {
        if (!map_find(seen, wanted->items[i]))
            list_append(rest, wanted->items[i]);
    }
    return rest;
}

static bool resolve_target(struct publication *publication, struct error *err)
{
    const struct config *config = publication->request->handler->config;
    struct arena *arena = publication->request->arena;
    struct value *job = publication->job;
    struct target_source source = {map_cstring(job, "tgt_type"), map_get(job, "tgt"),
                                   map_cstring(job, "delimiter"), config->nodegroups};
    const struct target *target = target_parse(arena, &source, err);
    const struct value *spelled_out = target ? target_expand_nodegroups(arena, &source, err) : NULL;

    publication->minions =
        spelled_out ? minions_matching(arena, config, target, UNKNOWN_DATA_MATCHES, err) : NULL;
    if (!publication->minions)
        return false;
    map_set(job, "tgt", spelled_out);
    if (strcmp(source.type, "nodegroup") == 0)
        map_set_text(job, "tgt_type", "compound");
    publication->everyone = target_needs_grains(target) || target_needs_pillar(target);
    publication->missing = value_list(arena);
    if (strcmp(source.type, "list") == 0)
        publication->missing = not_among(arena, target_listed_ids(arena, target), publication->minions);
    return true;
}

static void serve_publish(struct request *request)
{
    const struct config *config = request->handler->config;
    struct publication *publication = arena_alloc(request->arena, sizeof *publication);
    struct value *record = value_map(request->arena);
    struct error err;

    *publication = (struct publication){request, make_job(request)};
    if (!resolve_target(publication, &err)) {
        request_refuse(request, "%s", err.text);
    } else if (!publication->minions->count) {
        answer(publication, NULL);
    } else if (!request->is_local && !salt_jobs_write(config, publication->job, publication->minions, &err)) {
        request_fail(request, "the job was not published: %s", err.text);
    } else if (config->job_cache) {
        map_set(record, "job", publication->job);
        map_set(record, "minions", publication->minions);
        ipc_call(request->handler->store, "save_job", record, on_stored, publication);
    } else {
        on_stored(publication, value_null(), NULL);
    }
}

static void serve_resolve_target(struct request *request)
{
    struct publication publication = {request, make_job(request)};
    struct error err;

    if (resolve_target(&publication, &err))
        request_answer(request, publication.minions);
    else
        request_refuse(request, "%s", err.text);
}

const struct request_kind publish_requests[] = {
    {"publish", SENDER_OPERATOR, serve_publish,
     FIELDS(NEEDS("fun", FIELD_ANY), NEEDS("tgt", FIELD_ANY), TAKES("tgt_type", FIELD_TEXT),
            TAKES("arg", FIELD_LIST), TAKES("jid", FIELD_JID), TAKES("user", FIELD_TEXT),
            TAKES("kwargs", FIELD_MAP))},
    {"resolve_target", SENDER_LOCAL, serve_resolve_target,
     FIELDS(NEEDS("tgt", FIELD_ANY), NEEDS("tgt_type", FIELD_TEXT))},
    {0},
};
