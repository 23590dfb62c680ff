/* Jobs on their way down, one at a time so that they stay in order. */
#include "workers/syndic/syndic.h"
#include <bsd/sys/queue.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "common/value/print.h"
#include "common/value/redact.h"
#include "store/pki/secrets.h"
#include "transport/channel/address.h"
#include "transport/channel/requester.h"
#include "transport/channel/signin.h"
#include "transport/client/job.h"
#include "transport/io/timer.h"
#include "transport/wire/wire.h"

struct waiting_job {
    TAILQ_ENTRY(waiting_job) link;
    struct arena *arena;
    const struct value *job;
    size_t size;
};

struct jobs_down {
    struct syndic *syndic;
    struct config *as_client; /* a minion's, for the transport of the master below */
    struct requester *requester;
    TAILQ_HEAD(, waiting_job) jobs; /* the first is under way */
    size_t bytes;
    struct exchange *exchange;
    struct timer deadline;
    size_t failed;
};

/* The master above, and the command there, learn whom to wait for, or why there is no one. */
static void tell_above(const struct jobs_down *jobs_down, struct arena *arena, const struct value *job,
                       const struct value *published, const char *refusal)
{
    const struct syndic *syndic = jobs_down->syndic;
    const struct value *minions = map_get(published, "minions");
    struct value *data = MAP_PICK(arena, job, "jid", "fun", "arg", "tgt", "tgt_type", "user");
    struct value *event = value_map(arena);
    struct value *events = value_list(arena);

    map_set(data, "minions", value_is(minions, VALUE_LIST) ? minions : value_list(arena));
    map_update(data, MAP_PICK(arena, published, "missing", "syndics"));
    if (refusal)
        map_set_text(data, JOB_REFUSAL, refusal);
    map_set(data, JOB_LIST_IS_WHOLE, value_bool(!syndic->lower->order_masters));
    map_set(event, "tag", value_printf(arena, "salt/job/%s/new", map_cstring(job, "jid")));
    map_set(event, "data", redact_value_urls(arena, data));
    list_append(events, event);
    outbox_add(syndic->outbox, events);
}

static void drop_first(struct jobs_down *jobs_down)
{
    struct waiting_job *first = TAILQ_FIRST(&jobs_down->jobs);

    TAILQ_REMOVE(&jobs_down->jobs, first, link);
    jobs_down->bytes -= first->size;
    arena_free(first->arena);
}

static void log_loss(struct jobs_down *jobs_down, const struct value *job, const char *why)
{
    log_error("The master below did not take the job %s: %s", map_cstring(job, "jid"), why);
    jobs_down->failed++;
}

static const char *refusal_in(struct arena *arena, const struct value *reply)
{
    const char *message = map_cstring(map_get(reply, "error"), "message");

    return message ? message : value_str(arena, reply);
}

static void send_first(struct jobs_down *jobs_down);

static void on_reply(void *context, struct bytes packed, const char *failure)
{
    struct jobs_down *jobs_down = context;
    const struct waiting_job *first = TAILQ_FIRST(&jobs_down->jobs);
    struct error err;
    const struct value *reply = failure ? NULL : msgpack_unpack(first->arena, packed, &err);
    const struct value *published = map_get(reply, "load");
    const char *refusal = map_get(published, "minions") ? NULL
                          : reply                       ? refusal_in(first->arena, reply)
                          : failure                     ? failure
                                                        : err.text;

    jobs_down->exchange = NULL;
    timer_stop(&jobs_down->deadline);
    if (refusal)
        log_loss(jobs_down, first->job, refusal);
    tell_above(jobs_down, first->arena, first->job, published, refusal);
    drop_first(jobs_down);
    send_first(jobs_down);
}

static void on_deadline(void *owner)
{
    struct jobs_down *jobs_down = owner;

    exchange_cancel(jobs_down->exchange);
    on_reply(jobs_down, BYTES(""), "it did not answer within publish_timeout");
}

/* The caller's name and rules go with it, and the master below holds the job to those. */
static struct value *publish_load(struct arena *arena, const struct syndic *syndic, const struct value *job)
{
    const struct config *lower = syndic->lower;
    const char *origin = syndic_origin_of(syndic, map_cstring(job, "jid"));
    struct value *load = MAP_PICK(arena, job, "tgt", "fun", "jid");
    struct value *extras =
        MAP_PICK(arena, job, JOB_EXTRAS, "master_id", "user", JOB_OWNER_BACKEND, "auth_list");
    const char *type = map_cstring(job, "tgt_type");
    struct bytes key = BYTES("");
    struct error err;

    if (!secrets_read_local_key(arena, lower, &key, &err))
        log_error("%s", err.text);
    if (!map_get(extras, "auth_list"))
        map_set(extras, "auth_list", value_list(arena));
    if (origin)
        map_set_text(extras, JOB_MASTER_ABOVE, origin);
    map_set_text(load, "cmd", "publish");
    map_set(load, "key", value_string(arena, key));
    map_set_text(load, "user", lower->user ? lower->user : "root");
    map_set_text(load, "tgt_type", type ? type : "glob");
    map_set(load, "arg", map_get(job, "arg") ? map_get(job, "arg") : value_list(arena));
    map_set(load, "ret", value_string(arena, value_content(map_get(job, "ret"))));
    map_set(load, "to", value_float(arena, fmax(value_number(map_get(job, "to"), lower->timeout) - 1, 1)));
    map_set(load, "kwargs", extras);
    return load;
}

static void send_first(struct jobs_down *jobs_down)
{
    const struct waiting_job *first = TAILQ_FIRST(&jobs_down->jobs);
    const struct config *lower = jobs_down->syndic->lower;

    if (!first || jobs_down->exchange)
        return;

    struct value *message = value_map(first->arena);

    map_set_text(message, "enc", "clear");
    map_set_int(message, "version", PROTOCOL_VERSION);
    map_set(message, "load", publish_load(first->arena, jobs_down->syndic, first->job));
    jobs_down->exchange =
        exchange_start(jobs_down->requester, msgpack_pack(first->arena, message), on_reply, jobs_down);
    timer_after(&jobs_down->deadline, lower->publish_timeout);
}

void jobs_down_add(struct jobs_down *jobs_down, const struct value *job)
{
    struct arena *arena = arena_new();

    if (jobs_down->bytes > jobs_down->syndic->lower->request_queue_bytes) {
        static const char why[] = "its request_queue_bytes of jobs are waiting already";

        log_loss(jobs_down, job, why);
        tell_above(jobs_down, arena, job, NULL, why);
        arena_free(arena);
        return;
    }

    struct waiting_job *waiting = arena_alloc(arena, sizeof *waiting);

    *waiting = (struct waiting_job){.arena = arena, .job = value_copy(arena, job)};
    waiting->size = arena_size(arena);
    jobs_down->bytes += waiting->size;
    TAILQ_INSERT_TAIL(&jobs_down->jobs, waiting, link);
    send_first(jobs_down);
}

static bool set_destination(struct jobs_down *jobs_down, struct error *err)
{
    const struct config *lower = jobs_down->syndic->lower;
    const char *host = lower->interface;

    if (!host || strcmp(host, "0.0.0.0") == 0)
        host = "127.0.0.1";
    else if (strcmp(host, "::") == 0)
        host = "::1";

    const struct value *addresses = address_resolve(lower->arena, jobs_down->as_client, host, err);

    if (addresses)
        requester_set_destination(
            jobs_down->requester,
            &(struct wire_destination){host, value_cstring(addresses->items[0]), lower->ret_port});
    return addresses != NULL;
}

struct jobs_down *jobs_down_new(struct syndic *syndic, struct error *err)
{
    const struct config *lower = syndic->lower;
    struct config *as_client = config_from_values(
        ROLE_MINION, MAP_PICK(lower->arena, lower->values, "transport", "ssl", "conf_file"), err);

    if (!as_client)
        return NULL;

    struct jobs_down *jobs_down = xmalloc(sizeof *jobs_down);

    *jobs_down = (struct jobs_down){syndic, as_client, requester_new(syndic->worker->loop, as_client)};
    TAILQ_INIT(&jobs_down->jobs);
    timer_init(&jobs_down->deadline, syndic->worker->loop, on_deadline, jobs_down);
    worker_report_total(syndic->worker, "jobs_failed", &jobs_down->failed);
    if (set_destination(jobs_down, err))
        return jobs_down;
    jobs_down_free(jobs_down);
    return NULL;
}

void jobs_down_free(struct jobs_down *jobs_down)
{
    exchange_cancel(jobs_down->exchange);
    timer_stop(&jobs_down->deadline);
    while (!TAILQ_EMPTY(&jobs_down->jobs))
        drop_first(jobs_down);
    requester_free(jobs_down->requester);
    config_free(jobs_down->as_client);
    free(jobs_down);
}
