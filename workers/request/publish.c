/* Publishing a job: resolve its target, store it, seal and sign it, and hand it to the publisher. */
#include <math.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/format/arguments.h"
#include "common/value/print.h"
#include "common/value/redact.h"
#include "crypto/digest.h"
#include "store/pki/secrets.h"
#include "store/salt_jobs.h"
#include "transport/channel/sealed.h"
#include "transport/client/job.h"
#include "transport/rpc/publisher.h"
#include "transport/rpc/store.h"
#include "workers/request/job_owner.h"
#include "workers/request/table.h"
#include "workers/request/targeting.h"

/* The keys that a client may add to a job, in its `kwargs`. */
static const char *const passed_on[] = {JOB_MASTER_ABOVE, JOB_EXTRAS, "master_id"};

struct publication {
    struct request *request;
    struct value *job;
    struct targeting targeting;
    int64_t serial;
    const struct value *payload;
    /* For subscribers that may not be among the recipients; NULL for the same. */
    const struct value *restricted;
    unsigned char key_hash[SHA256_SIZE]; /* of the key that the payload is sealed with */
};

static void answer(const struct publication *publication, const struct publisher_publish_reply *delivery)
{
    struct arena *arena = publication->request->arena;
    struct value *reply = value_map(arena);
    struct value *load = value_map(arena);

    map_set(load, "jid", delivery ? map_get(publication->job, "jid") : value_null());
    map_set(load, "minions", publication->targeting.expected);
    map_set(load, "missing", publication->targeting.missing);
    /* A syndic tells the master above which of those below it are away. */
    if (delivery && (publication->request->is_local || publication->targeting.syndics))
        targeting_report(&publication->targeting, delivery, load);
    map_set_text(reply, "enc", "clear");
    map_set(reply, "load", load);
    request_answer(publication->request, publication->request->is_local ? load : reply);
}

static void on_delivered(void *context, const struct value *result, const char *failure)
{
    struct publication *publication = context;
    struct publisher_publish_reply delivery;
    struct error err;

    if (result && publisher_publish_reply_unpack(result, &delivery, &err))
        answer(publication, &delivery);
    else
        request_retry(publication->request, NULL, "the job %s may not have gone out: %s",
                      map_cstring(publication->job, "jid"), result ? err.text : failure);
}

/*
 * The steady clock, so that it also rises from one handler process to the next. A cluster has only the date.
 */
static int64_t next_serial(const struct config *config)
{
    static int64_t last;
    int64_t now = config->cluster_id ? clock_unix_micros() : (int64_t)(clock_steady() * 1e6);

    last = now > last ? now : last + 1;
    return last;
}

static double timeout_of(const struct request *request)
{
    const struct value *given = map_get(request->load, map_get(request->load, "timeout") ? "timeout" : "to");

    return fmax(value_number(given, request->handler->config->timeout), 0);
}

static struct value *as_sent(const struct publication *publication, const struct value *restriction)
{
    const struct request *request = publication->request;
    struct value *job = value_map(request->arena);

    map_update(job, publication->job);
    if (restriction)
        map_update(job, restriction);
    if (request->handler->config->order_masters) {
        map_set(job, "auth_list", request->caller.rules ? request->caller.rules : value_list(request->arena));
        map_set_int(job, "to", (int64_t)fmin(timeout_of(request), INT32_MAX));
    }
    return job;
}

static struct value *seal(const struct publication *publication, const struct value *restriction,
                          const struct secret *key, struct error *err)
{
    const struct request *request = publication->request;
    const struct config *config = request->handler->config;
    struct arena *arena = request->arena;
    struct value *job = as_sent(publication, restriction);
    struct value *outer = value_map(arena);
    enum rsa_hash hash;

    map_set_int(job, config->cluster_id ? JOB_PUBLISHED_AT : "serial", publication->serial);

    struct bytes sealed = envelope_seal(arena, key, job, BYTES(""));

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

/* Under a rule for some minions, no one gets the target without its restriction. */
static void seal_payloads(struct publication *publication, const struct secret *key, struct error *err)
{
    const struct targeting *targeting = &publication->targeting;
    const struct value *restriction =
        targeting_restriction(targeting, publication->request, publication->job);

    publication->payload = seal(publication, targeting->only ? restriction : NULL, key, err);
    if (publication->payload && restriction && !targeting->only) {
        publication->restricted = seal(publication, restriction, key, err);
        publication->payload = publication->restricted ? publication->payload : NULL;
    }
}

/* Seals the job, unless it has been sealed with what is still the key. */
static bool prepare_payload(struct publication *publication, struct error *err)
{
    const struct config *config = publication->request->handler->config;
    unsigned char key_hash[SHA256_SIZE];
    struct master_secrets secrets;

    if (!publication->serial)
        publication->serial = next_serial(config);
    /* Here too, so that no job goes out under a key that a minion deleted a moment ago still holds. */
    if (!secrets_rotate_if_requested(config, err) || !secrets_read(config, &secrets, err))
        return false;
    digest_sha256((struct bytes){(const char *)secrets.aes.raw, SECRET_SIZE}, key_hash);
    if (!publication->payload || memcmp(key_hash, publication->key_hash, SHA256_SIZE) != 0)
        seal_payloads(publication, &secrets.aes, err);
    memcpy(publication->key_hash, key_hash, SHA256_SIZE);
    WIPE(secrets);
    return publication->payload != NULL;
}

static void announce(const struct publication *publication)
{
    struct arena *arena = publication->request->arena;
    const struct value *job = publication->job;
    struct value *event = MAP_PICK(arena, job, "jid", "tgt_type", "tgt", "user", "fun", "arg");

    map_set(event, "minions", publication->targeting.expected);
    map_set(event, "missing", publication->targeting.missing);
    event_send(publication->request->handler->events,
               arena_printf(arena, "salt/job/%s/new", map_cstring(job, "jid")),
               redact_value_urls(arena, event));
    log_info("The user %s published %s as the job %s", map_cstring(job, "user"),
             value_str(arena, map_get(job, "fun")), map_cstring(job, "jid"));
}

static void on_stored(void *context, const struct value *stored, const char *failure)
{
    struct publication *publication = context;
    struct request *request = publication->request;
    struct error err;

    if (!stored) {
        request_retry(request, request->handler->store, "the job was not published: %s", failure);
        return;
    }
    /* Its caller has reported a failure, and may be about to try again. */
    if (request->routed->is_abandoned) {
        log_warning("The job %s was not published, since its caller had stopped waiting",
                    map_cstring(publication->job, "jid"));
        answer(publication, NULL);
        return;
    }
    if (!prepare_payload(publication, &err)) {
        request_fail(request, "the job was not published: %s", err.text);
        return;
    }
    announce(publication);

    struct publisher_publish order = {
        .payload = publication->payload,
        .restricted = publication->restricted,
        .serial = publication->serial,
        .minions = publication->targeting.recipients,
        .timeout = timeout_of(request),
        .to_syndics = publication->targeting.syndics != NULL,
    };

    publisher_publish_send(request->handler->publishers, &order, on_delivered, publication);
}

/*
 * The store commits while this handler signs. It answers in order, so the serials still go out in order. A
 * cluster might not.
 */
static void store_and_publish(struct publication *publication)
{
    const struct request *request = publication->request;
    struct store_save_job record = {.job = publication->job, .minions = publication->targeting.expected};
    struct error met_again_once_stored;

    store_save_job_send(request->handler->store, &record, on_stored, publication);
    if (request->handler->config->cluster_id)
        return;
    ipc_flush(request->handler->store);
    prepare_payload(publication, &met_again_once_stored);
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

static struct value *in_one_form(struct arena *arena, const struct value *arguments)
{
    struct arguments split = arguments_split(arena, arguments);

    return arguments_join(arena, split.args, split.kwargs);
}

/* No minion, Salt's included, may read the arguments otherwise than the caller's rules did. */
static void confine(struct value *job)
{
    struct value *arguments = map_get(job, "arg");

    map_remove(job, "id");
    if (map_get(job, "fun")->type != VALUE_LIST) {
        map_set(job, "arg", in_one_form(job->arena, arguments));
        return;
    }
    for (size_t i = 0; i < arguments->count; i++)
        arguments->items[i] = in_one_form(job->arena, arguments->items[i]);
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
    map_set_text(job, "user", request->caller.name);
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
    if (request->caller.rules)
        confine(job);
    return job;
}

static void publish(struct request *request)
{
    const struct config *config = request->handler->config;
    struct publication *publication = arena_alloc(request->arena, sizeof *publication);
    struct targeting *targeting = &publication->targeting;
    struct error err;

    *publication = (struct publication){request, make_job(request)};
    if (!targeting_resolve(targeting, request, publication->job))
        return;
    if (!targeting->expected->count && !config->order_masters) {
        answer(publication, NULL);
    } else if (!request->is_local && !salt_jobs_write(config, publication->job, targeting->expected, &err)) {
        request_fail(request, "the job was not published: %s", err.text);
    } else if (config->job_cache) {
        store_and_publish(publication);
    } else {
        on_stored(publication, value_null(), NULL);
    }
}

static void serve_publish(struct request *request)
{
    job_owner_look_up(request, publish);
}

/* Whoever may not run the function learns nothing of the target. Without one, it is asked of test.ping. */
static void resolve_target(struct request *request)
{
    struct value *job = make_job(request);
    struct targeting targeting = {0};

    if (!value_truthy(map_get(job, "fun")))
        map_set_text(job, "fun", "test.ping");
    if (!targeting_resolve(&targeting, request, job))
        return;
    if (value_truthy(map_get(request->load, "with_missing")))
        list_extend(targeting.expected, targeting.missing);
    request_answer(request, targeting.expected);
}

static void serve_resolve_target(struct request *request)
{
    job_owner_look_up(request, resolve_target);
}

/* For a command that must be able to ask for a job again without its running twice. */
static void serve_new_jid(struct request *request)
{
    request_answer(request, value_text(request->arena, request_new_jid(request)));
}

#define JOB_FIELDS                                                                                           \
    NEEDS("tgt", FIELD_ANY), TAKES("tgt_type", FIELD_TEXT), TAKES("arg", FIELD_LIST),                        \
        TAKES("jid", FIELD_JID), TAKES("user", FIELD_TEXT), TAKES("kwargs", FIELD_MAP)

const struct request_kind publish_requests[] = {
    {"publish", SENDER_CALLER, serve_publish, FIELDS(NEEDS("fun", FIELD_ANY), JOB_FIELDS)},
    {"new_jid", SENDER_LOCAL, serve_new_jid, NO_FIELDS},
    {"resolve_target", SENDER_CALLER, serve_resolve_target, FIELDS(JOB_FIELDS)},
    {0},
};
