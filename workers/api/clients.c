/*
 * Salt's netapi clients (local, runner, wheel and so on), which a chunk of low data names. Each asks the
 * gate, as the chunk's caller.
 */
#include <math.h>

#include "cluster/placeholder.h"
#include "common/format/arguments.h"
#include "common/format/yaml.h"
#include "common/value/print.h"
#include "store/jobs_read.h"
#include "transport/client/batch.h"
#include "transport/client/gate.h"
#include "workers/api/api.h"

enum {
    USUAL_SUBSET = 3,
};

struct lowstate_run {
    struct arena *arena;
    const struct config *config;
    const char *mark; /* for placeholders */
    const struct netapi_client *client;
    const struct value *chunk;
    struct value *results; /* of all chunks */
    struct value *returns; /* of the job at hand */
    size_t kept_bytes;     /* of minions' results */
    struct ev_loop *loop;
    struct error *err;
    bool failed;
};

struct netapi_client {
    const char *name;
    bool (*run)(struct lowstate_run *work);
    const char *kind; /* for a call on the master */
    bool waits;
    const char *const *fields; /* beyond those of every job */
};

static const char *const job_fields[] = {CREDENTIAL_KEYS,
                                         JOB_EXTRAS,
                                         "client",
                                         "tgt",
                                         "tgt_type",
                                         "fun",
                                         "arg",
                                         "kwarg",
                                         "ret",
                                         "jid",
                                         "timeout",
                                         "full_return",
                                         "expr_form",
                                         "gather_job_timeout",
                                         NULL};
static const char *const batch_fields[] = {"batch", "batch_wait", "failhard", NULL};
static const char *const subset_fields[] = {"subset", NULL};

/* A form gives numbers and booleans as text. */
static const struct value *setting(const struct lowstate_run *work, const char *key)
{
    const struct value *given = map_get(work->chunk, key);

    return value_is(given, VALUE_TEXT) ? yaml_plain_scalar(work->arena, given->text) : given;
}

static const struct value *arguments_in(const struct lowstate_run *work)
{
    const struct value *given = map_get(work->chunk, "arg");
    const struct value *keywords = map_get(work->chunk, "kwarg");
    struct value *args = value_list(work->arena);

    if (value_is(given, VALUE_LIST))
        list_extend(args, given);
    else if (!value_is_none(given))
        list_append(args, given);
    return arguments_join(work->arena, args,
                          value_is(keywords, VALUE_MAP) ? keywords : value_map(work->arena));
}

static bool read_order(const struct lowstate_run *work, struct job_order *order)
{
    const struct value *chunk = work->chunk;
    /* pepper still sends the older name. */
    const char *type = map_cstring(chunk, map_cstring(chunk, "tgt_type") ? "tgt_type" : "expr_form");

    if (value_is_none(map_get(chunk, "tgt")) || value_is_none(map_get(chunk, "fun")))
        return error_set(work->err, "the client %s needs tgt and fun", work->client->name);
    *order = (struct job_order){map_get(chunk, "tgt"),
                                type ? type : "glob",
                                map_get(chunk, "fun"),
                                arguments_in(work),
                                MAP_PICK(work->arena, chunk, JOB_EXTRAS),
                                map_cstring(chunk, "ret"),
                                .timeout = value_number(setting(work, "timeout"), work->config->timeout),
                                .gather_timeout = value_number(setting(work, "gather_job_timeout"), 0),
                                .jid = map_cstring(chunk, "jid")};
    return true;
}

static const struct value *keep(struct lowstate_run *work, const struct job_reply *reply)
{
    if (work->config->job_cache && strcmp(reply->jid, "nocache") != 0 && work->kept_bytes > JOBS_PAGE_BYTES)
        return placeholder_new(work->arena, work->mark, reply->jid, reply->minion);

    size_t before = arena_size(work->arena);
    const struct value *copy = value_copy(work->arena, reply->result);

    work->kept_bytes += arena_size(work->arena) - before;
    return copy;
}

/* As in Salt, a minion that does not return is False. */
static const struct value *result_of(struct lowstate_run *work, const struct job_reply *reply)
{
    if (reply->kind != REPLY_RETURNED)
        return value_bool(false);
    if (!value_truthy(setting(work, "full_return")))
        return keep(work, reply);

    struct value *whole = value_copy(work->arena, MAP_PICK(work->arena, reply->load, "jid", "out"));

    map_set(whole, "ret", keep(work, reply));
    map_set_int(whole, "retcode", reply->retcode);
    return whole;
}

static void on_reply(void *owner, const struct job_reply *reply)
{
    struct lowstate_run *work = owner;

    map_set(work->returns, reply->minion, result_of(work, reply));
}

static void on_finished(void *owner, const struct error *failure)
{
    struct lowstate_run *work = owner;

    work->failed = failure != NULL;
    if (failure)
        *work->err = *failure;
    ev_break(work->loop, EVBREAK_ONE);
}

static bool publish(struct lowstate_run *work, const struct job_order *order)
{
    static const struct job_events events = {on_reply, on_finished};
    bool waits = work->client->waits;
    struct job *job = job_publish(work->loop, work->config, order, waits ? &events : NULL, work, work->err);

    work->returns = value_map(work->arena);
    work->failed = !job;
    if (job && job_jid(job) && waits) {
        ev_run(work->loop, 0);
    } else if (job && job_jid(job)) {
        map_set_text(work->returns, "jid", job_jid(job));
        map_set(work->returns, "minions", value_copy(work->arena, job_minions(job)));
    }
    job_free(job);
    list_append(work->results, work->returns);
    return !work->failed;
}

static bool run_job(struct lowstate_run *work)
{
    struct job_order order;

    return read_order(work, &order) && publish(work, &order);
}

static bool run_subset(struct lowstate_run *work)
{
    double count = fmin(fmax(value_number(setting(work, "subset"), USUAL_SUBSET), 0), INT32_MAX);
    struct job_order order;

    return read_order(work, &order) &&
           batch_narrow(work->arena, work->config, &order, (size_t)count, work->err) && publish(work, &order);
}

/* Each minion's result is one of the request's. */
static void on_batch_reply(void *owner, const struct job_reply *reply)
{
    struct lowstate_run *work = owner;

    work->returns = value_map(work->arena);
    on_reply(work, reply);
    list_append(work->results, work->returns);
}

static bool run_batch(struct lowstate_run *work)
{
    static const struct batch_events events = {on_batch_reply};
    const struct value *size = map_get(work->chunk, "batch");
    struct job_order order;
    struct batch_plan plan = {&order, value_is_none(size) ? "10%" : value_str(work->arena, size),
                              value_number(setting(work, "batch_wait"), 0),
                              value_truthy(setting(work, "failhard"))};

    if (!batch_size_is_valid(plan.size))
        return error_set(work->err, "batch must be a number or a share such as 10%%, not '%.100s'",
                         plan.size);
    return read_order(work, &order) && batch_run(work->loop, work->config, &plan, &events, work, work->err);
}

/* On Salt's wire these three belong to the request. Here they are keywords like any other. */
static const struct value *call_arguments(const struct lowstate_run *work)
{
    struct arguments given = arguments_split(work->arena, master_call_arguments(work->arena, work->chunk));
    struct value *keywords = MAP_PICK(work->arena, work->chunk, "cmd", "key", "user");

    map_update(keywords, given.kwargs);
    return arguments_join(work->arena, given.args, keywords);
}

static bool run_call(struct lowstate_run *work)
{
    const struct netapi_client *client = work->client;
    const struct value *fun = map_get(work->chunk, "fun");
    struct master_call call = {client->kind, fun ? fun : value_null(), call_arguments(work), client->waits,
                               work->mark};
    double timeout = value_number(setting(work, "timeout"), work->config->rest_timeout);
    const struct value *answer = gate_call(work->arena, work->config, &call, timeout, work->err);
    bool is_bare = strcmp(client->name, "runner") == 0 && !value_truthy(setting(work, "full_return"));

    if (answer && !client->waits)
        list_append(work->results, answer);
    else if (answer)
        list_append(work->results, is_bare ? map_get(map_get(answer, "data"), "return")
                                           : MAP_PICK(work->arena, answer, "tag", "data"));
    return answer != NULL;
}

static const struct netapi_client clients[] = {
    {"local", run_job, NULL, true},
    {"local_async", run_job},
    {"local_batch", run_batch, .fields = batch_fields},
    {"local_subset", run_subset, NULL, true, subset_fields},
    {"runner", run_call, "runner", true},
    {"runner_async", run_call, "runner"},
    {"wheel", run_call, "wheel", true},
    {"wheel_async", run_call, "wheel"},
};

struct value *clients_names(struct arena *arena)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < COUNT_OF(clients); i++)
        list_append_text(names, clients[i].name);
    return names;
}

static const struct netapi_client *find_client(const struct config *config, const struct value *name,
                                               struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        if (!value_is_text(name, clients[i].name))
            continue;
        if (list_contains(config->netapi_enable_clients, name))
            return &clients[i];
        error_format(err, "the client %s is not in netapi_enable_clients", clients[i].name);
        return NULL;
    }
    error_format(err, "there is no client '%.100s'", value_content(name).data);
    return NULL;
}

/* A field of the wrong type would be dropped as surely as an unknown one. */
static bool check_types(const struct lowstate_run *work)
{
    static const struct {
        const char *field;
        enum value_type type; /* a float stands for any number */
        const char *noun;
    } fields[] = {
        {"kwarg", VALUE_MAP, "a map"},       {"tgt_type", VALUE_TEXT, "text"},
        {"expr_form", VALUE_TEXT, "text"},   {"gather_job_timeout", VALUE_FLOAT, "a number"},
        {"delimiter", VALUE_TEXT, "text"},   {"ret", VALUE_TEXT, "text"},
        {"jid", VALUE_TEXT, "text"},         {"timeout", VALUE_FLOAT, "a number"},
        {"subset", VALUE_FLOAT, "a number"}, {"batch_wait", VALUE_FLOAT, "a number"},
    };

    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *field = fields[i].field;
        const struct value *given = map_get(work->chunk, field);
        bool is_keyword = work->client->kind && strcmp(field, "kwarg") != 0 && strcmp(field, "timeout") != 0;

        if (is_keyword || !value_truthy(given))
            continue;
        if (fields[i].type == VALUE_FLOAT ? isnan(value_number(setting(work, field), NAN))
                                          : given->type != fields[i].type)
            return error_set(work->err, "%s must be %s", field, fields[i].noun);
    }
    return true;
}

/*
 * A runner or a wheel function takes the other fields as keywords, and refuses those that it does not know.
 */
static bool check_fields(const struct lowstate_run *work)
{
    const char *unknown =
        work->client->kind ? NULL
                           : chunk_unknown_field(work->arena, work->chunk, job_fields, work->client->fields);

    if (unknown)
        return error_set(work->err,
                         "the client %s takes no field '%.100s'; a function's keywords go in kwarg",
                         work->client->name, unknown);
    return check_types(work);
}

static bool choose_chunk(struct lowstate_run *work, const struct value *chunk)
{
    work->chunk = chunk;
    work->client = find_client(work->config, map_get(chunk, "client"), work->err);
    return work->client != NULL;
}

static bool enter(struct query *query, const struct value *chunk)
{
    bool has_session = query->route->need == NEEDS_TOKEN;
    const struct value *credentials =
        has_session ? session_credentials(query) : MAP_PICK(query->arena, chunk, CREDENTIAL_KEYS);
    struct error err;

    if (gate_enter(query->api->config, credentials, &err))
        return session_admits(query, gate_caller_name());
    query_fail(query, &err);
    return false;
}

struct value *clients_run(struct query *query, const struct value *chunks)
{
    struct error err;
    struct lowstate_run work = {query->arena,       query->api->config,
                                query->mark,        .results = value_list(query->arena),
                                .loop = loop_new(), .err = &err};
    bool ok = true;

    for (size_t i = 0; ok && i < chunks->count; i++) {
        ok = choose_chunk(&work, chunks->items[i]);
        if (ok && !enter(query, work.chunk))
            return NULL;
        /* Once the caller is known. None runs if any is faulty. */
        for (size_t j = chunks->count; ok && i == 0 && j-- > 0;)
            ok = choose_chunk(&work, chunks->items[j]) && check_fields(&work);
        ok = ok && work.client->run(&work);
    }
    if (!ok)
        query_fail(query, &err);
    return ok ? work.results : NULL;
}
