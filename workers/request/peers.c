/* Requests by one minion about others: the mine, and jobs and runners under peer and peer_run. */
#include <math.h>

#include "auth/mine.h"
#include "auth/rules.h"
#include "cluster/lookup.h"
#include "common/base/log.h"
#include "common/format/arguments.h"
#include "modules/modules.h"
#include "store/minions.h"
#include "transport/client/publish.h"
#include "transport/rpc/store.h"
#include "workers/common/permit.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"

/* A runner goes on after its caller has given up, since it may be halfway through a change. */
static const double LONGEST_RUNNER = 3600;

static void deny(struct request *request, const struct value *answer, const char *why)
{
    log_warning("Denied %s to %s: %.500s", map_cstring(request->load, "cmd"), request_sender(request), why);
    request->handler->refused++;
    request_answer(request, answer);
}

/* Salt's minions take an empty map for "no". */
static void answer_nothing(struct request *request, const char *why)
{
    deny(request, value_map(request->arena), why);
}

static void on_mine_changed(void *context, const struct value *stored, const char *failure)
{
    struct request *request = context;

    if (stored)
        request_answer(request, value_bool(true));
    else
        request_retry(request, request->handler->store, "a mine was not stored: %s", failure);
}

static void change_mine(struct request *request, struct store_change_mine change)
{
    const struct config *config = request->handler->config;

    change.id = request->id;
    if (config->minion_data_cache || config->enforce_mine_cache)
        store_change_mine_send(request->handler->store, &change, on_mine_changed, request);
    else
        request_answer(request, value_bool(true));
}

static void serve_mine(struct request *request)
{
    change_mine(request, (struct store_change_mine){.data = map_get(request->load, "data"),
                                                    .clear = value_truthy(map_get(request->load, "clear"))});
}

static void serve_mine_delete(struct request *request)
{
    change_mine(request, (struct store_change_mine){.deleted = map_cstring(request->load, "fun")});
}

static void serve_mine_flush(struct request *request)
{
    change_mine(request, (struct store_change_mine){.clear = true});
}

static const char *target_type_of(const struct value *load)
{
    return map_cstring(load, "tgt_type") ? map_cstring(load, "tgt_type") : "glob";
}

static struct value *read_mine(const struct request *request, struct arena *arena, struct error *err)
{
    const struct value *load = request->load;
    struct mine_query query = {request->id, map_get(load, "tgt"), target_type_of(load), map_get(load, "fun")};

    return mine_read(arena, request->handler->config, &query, err);
}

static void on_mine_read(struct request *request, const struct value *found, const char *failure)
{
    if (found)
        request_answer(request, found);
    else
        request_fail_openly(request, failure);
}

/* It may read the mine of every minion. */
static void serve_mine_get(struct request *request)
{
    slow_run(request, SLOW_MINE, SLOW_LOOKUP_SECONDS, read_mine, on_mine_read);
}

/* As on a command line, text may stand for a number or a keyword. */
static struct value *parsed_arguments(struct arena *arena, const struct value *load)
{
    const struct value *given = map_get(load, "arg");
    const struct value *unparsed = map_get(load, "no_parse");

    return value_is_none(given) ? value_list(arena)
                                : arguments_parse(arena, given, value_is_none(unparsed) ? NULL : unparsed);
}

static const struct value *permitted_minions(const struct request *request, struct error *err)
{
    const struct config *config = request->handler->config;
    struct arena *arena = request->arena;
    const char *function = map_cstring(request->load, "fun");
    struct caller caller = {request->id, rules_of_peer(arena, config, request->id)};
    struct target_source source = {rules_target_type(target_type_of(request->load), err),
                                   map_get(request->load, "tgt"), NULL, config->nodegroups};
    const struct target *target = source.type ? target_parse(arena, &source, err) : NULL;
    const struct value *minions =
        target ? minions_matching(arena, config, target, UNKNOWN_DATA_FAILS, err) : NULL;
    struct acl_request asked = {ACL_JOB, map_get(request->load, "fun"),
                                parsed_arguments(arena, request->load), minions};

    /* Through publish.*, a minion could borrow the rights of the one that it calls. */
    if (!minions ||
        (!bytes_starts_with(bytes_of(function), BYTES("publish.")) && permit(config, &caller, &asked, err)))
        return minions;
    error_set(err, "the option peer does not allow it %s on those minions", function);
    return NULL;
}

static void on_published(void *context, const struct value *published, const char *failure)
{
    struct request *request = context;

    if (published)
        request_answer(request, MAP_PICK(request->arena, published, "jid", "minions"));
    else
        request_fail(request, "%s", failure);
}

/*
 * The job goes to the very minions that were permitted, not to whoever would match its target by then. They
 * match it too, unless they would take for a pattern what the master has compared exactly.
 */
static void set_target(struct value *order, const struct request *request, const struct value *minions)
{
    struct job_order target = {map_get(request->load, "tgt"), target_type_of(request->load)};

    if (rules_target_guesses(request->arena, target.tgt_type, target.tgt))
        target = (struct job_order){minions, "list"};
    else
        job_order_narrow(request->arena, request->handler->config, &target, minions);
    map_set(order, "tgt", target.tgt);
    map_set_text(order, "tgt_type", target.tgt_type);
}

static void serve_minion_pub(struct request *request)
{
    struct arena *arena = request->arena;
    struct error err;
    const struct value *minions = permitted_minions(request, &err);

    if (!minions) {
        answer_nothing(request, err.text);
        return;
    }

    struct value *order = MAP_PICK(arena, request->load, "fun", "ret");
    struct value *extras = value_map(arena);

    map_set_text(extras, "id", request->id);
    map_set_text(order, "cmd", "publish");
    set_target(order, request, minions);
    map_set(order, "arg", parsed_arguments(arena, request->load));
    map_set(order, "user", value_printf(arena, "peer_%s", request->id));
    map_set(order, "timeout",
            value_float(arena, fmin(value_number(map_get(request->load, "tmo"), 0), LONGEST_RUNNER)));
    map_set(order, "kwargs", extras);
    ipc_call(request->handler->router, "request", order, on_published, request);
}

static struct value *as_peer_results(struct arena *arena, const struct value *returns)
{
    struct value *results = value_map(arena);

    for (size_t i = 0; i < returns->count; i++) {
        struct value *result = MAP_PICK(arena, returns->entries[i].value, "out", "retcode", "success");

        map_set(result, "ret", map_get(returns->entries[i].value, "return"));
        map_put(results, returns->entries[i].key, result);
    }
    return results;
}

/* Runs in a child. None if the job is not that minion's. */
static struct value *read_peer_results(const struct request *request, struct arena *arena, struct error *err)
{
    const char *jid = map_cstring(request->load, "jid");
    const struct value *job = lookup_job(arena, request->handler->config, jid, JOB_WITH_RESULTS, err);

    if (!job)
        return NULL;
    return value_is_text(map_get(job, "id"), request->id) ? as_peer_results(arena, map_get(job, "returns"))
                                                          : value_null();
}

static void on_peer_results_read(struct request *request, const struct value *results, const char *failure)
{
    if (!results)
        request_fail(request, "%s", failure);
    else if (value_is_none(results))
        answer_nothing(request, "it did not publish that job");
    else
        request_answer(request, results);
}

static void serve_pub_ret(struct request *request)
{
    slow_run(request, SLOW_LOOKUP, SLOW_LOOKUP_SECONDS, read_peer_results, on_peer_results_read);
}

/* Salt's protocol has only the result. Brine's minion asks for the code too. */
static struct value *runner_answer(struct arena *arena, const struct request *request, struct value *result,
                                   int retcode)
{
    if (!value_truthy(map_get(request->load, "brine_retcode")))
        return result;

    struct value *answer = value_map(arena);

    map_set(answer, "return", result);
    map_set_int(answer, "brine_retcode", retcode);
    return answer;
}

static struct value *run_runner(const struct request *request, struct arena *arena, struct error *err UNUSED)
{
    struct host host = host_init(
        (struct host_spec){.arena = arena, .config = request->handler->config, .functions = &exec_registry});
    struct outcome outcome = registry_run(&runner_registry, &host, arena, map_cstring(request->load, "fun"),
                                          parsed_arguments(arena, request->load));

    return runner_answer(arena, request, outcome.value, outcome.retcode);
}

static void on_runner_done(struct request *request, const struct value *answer, const char *failure)
{
    struct arena *arena = request->arena;

    if (!answer)
        answer =
            runner_answer(arena, request, value_printf(arena, "ERROR: The runner failed: %s", failure), 1);
    request_answer(request, answer);
}

static void serve_minion_runner(struct request *request)
{
    const struct config *config = request->handler->config;
    struct acl_request asked = {ACL_RUNNER, map_get(request->load, "fun"),
                                parsed_arguments(request->arena, request->load)};
    struct error err;

    if (permit(config, &(struct caller){request->id, rules_of_peer(request->arena, config, request->id)},
               &asked, &err))
        slow_run(request, SLOW_RUNNER, LONGEST_RUNNER, run_runner, on_runner_done);
    else
        deny(request, runner_answer(request->arena, request, value_map(request->arena), 1),
             "the option peer_run does not allow it that runner");
}

#define TARGET NEEDS("tgt", FIELD_ANY), TAKES("tgt_type", FIELD_TEXT)
#define CALL NEEDS("fun", FIELD_TEXT), TAKES("arg", FIELD_LIST), TAKES("no_parse", FIELD_LIST)

const struct request_kind peer_requests[] = {
    {"_mine", SENDER_MINION, serve_mine, FIELDS(NEEDS("data", FIELD_MAP))},
    {"_mine_delete", SENDER_MINION, serve_mine_delete, FIELDS(NEEDS("fun", FIELD_TEXT))},
    {"_mine_flush", SENDER_MINION, serve_mine_flush, NO_FIELDS},
    {"_mine_get", SENDER_MINION, serve_mine_get, FIELDS(TARGET, NEEDS("fun", FIELD_ANY))},
    {"minion_pub", SENDER_MINION, serve_minion_pub, FIELDS(TARGET, CALL), UNREPEATABLE},
    {"pub_ret", SENDER_MINION, serve_pub_ret, FIELDS(NEEDS("jid", FIELD_JID))},
    {"minion_runner", SENDER_MINION, serve_minion_runner, FIELDS(CALL), UNREPEATABLE},
    {0},
};
