/*
 * The execution module publish: jobs and runners that this minion asks its master for, as the master's peer
 * and peer_run allow.
 */
#include <math.h>

#include "common/base/clock.h"
#include "common/format/yaml.h"
#include "modules/common/master.h"
#include "transport/client/job.h"

/* The protocol has no way to wait for results, only to ask for them. */
static const double FIRST_PAUSE = 0.01;
static const double LONGEST_PAUSE = 0.3;

/* Text that parses as a list is several arguments; anything else is one. */
static struct value *arguments_of(struct call *call)
{
    struct value *given = call_given(call, "arg");
    struct value *list = value_list(call->arena);
    struct error no_list;

    if (bytes_starts_with(value_content(given), BYTES("["))) {
        struct value *parsed = yaml_load(call->arena, given->text, "arg", &no_list);

        given = value_is(parsed, VALUE_LIST) ? parsed : given;
    }
    if (value_is(given, VALUE_LIST))
        return given;
    if (given)
        list_append(list, given);
    return list;
}

static struct value *request_of(struct call *call, struct value *load)
{
    map_set(load, "fun", call_value(call, "fun"));
    map_set(load, "arg", arguments_of(call));
    map_set(load, "tmo", call_value(call, "timeout"));
    return load;
}

static struct value *await_results(struct call *call, const struct value *published)
{
    const struct value *minions = map_get(published, "minions");
    double deadline = clock_steady() + call_number(call, "timeout");
    double pause = FIRST_PAUSE;

    /* An empty reply is all that a master says of a job that it has refused. */
    call->retcode = !value_truthy(published);
    if (!value_truthy(map_get(published, "jid")) || !value_is(minions, VALUE_LIST))
        return value_map(call->arena);
    for (;;) {
        clock_sleep(pause);

        struct value *results = master_ask(call, "pub_ret", MAP_PICK(call->arena, published, "jid"));

        if (results && results->type != VALUE_MAP)
            return call_fail(call, "the master's results are not a map");
        call->retcode = results && results->count < minions->count;
        if (!call->retcode || clock_steady() >= deadline)
            return results;
        pause = fmin(2 * pause, LONGEST_PAUSE);
    }
}

static struct value *publish_full_data(struct call *call)
{
    struct value *load = request_of(call, CALL_PICK(call, "tgt", "tgt_type"));

    map_set(load, "ret", call_value(call, "returner"));

    const struct value *published = master_ask(call, "minion_pub", load);
    struct value *results = published ? await_results(call, published) : NULL;

    for (size_t i = 0; results && i < results->count; i++)
        call->retcode |= job_highest_retcode(map_get(results->entries[i].value, "retcode")) != 0;
    return results;
}

static struct value *publish_publish(struct call *call)
{
    struct value *results = publish_full_data(call);

    for (size_t i = 0; results && i < results->count; i++) {
        struct value *result = map_get(results->entries[i].value, "ret");

        results->entries[i].value = result ? result : value_null();
    }
    return results;
}

static struct value *publish_runner(struct call *call)
{
    struct value *load = request_of(call, value_map(call->arena));

    map_set(load, "brine_retcode", value_bool(true));

    struct value *answer = master_ask(call, "minion_runner", load);
    const struct value *retcode = map_get(answer, "brine_retcode");

    /* Salt's master sends the result alone. */
    call->retcode = (int)value_whole(retcode, 0);
    return retcode ? map_get(answer, "return") : answer;
}

#define FUNCTION REQUIRED("fun", PARAM_CSTRING), OPTIONAL("arg", PARAM_ANY, "None")
#define TIMEOUT OPTIONAL("timeout", PARAM_NUMBER, "5")
/* clang-format off */
#define JOB                                         \
    REQUIRED("tgt", PARAM_ANY),                     \
    FUNCTION,                                       \
    OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'"),  \
    OPTIONAL("returner", PARAM_CSTRING, "''"),      \
    TIMEOUT
/* clang-format on */

static const struct function functions[] = {
    {"full_data", publish_full_data, PARAMS(JOB),
     "As publish, with each minion's result under ret, beside its code.", .calls = CALLS_JOB},
    {"publish", publish_publish, PARAMS(JOB, LACKING("via_master", "None")),
     "Run a function on other minions, and return the results that arrive within the timeout.",
     .calls = CALLS_JOB},
    {"runner", publish_runner, PARAMS(FUNCTION, TIMEOUT),
     "Ask the master to run a runner, and wait for it until the timeout.", .calls = CALLS_RUNNER},
    {0},
};

const struct module exec_publish = {"publish", functions};
