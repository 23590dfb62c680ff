#include "modules/exec/state/apply.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/value/print.h"
#include "common/value/strlist.h"
#include "highstate/high.h"
#include "highstate/lock.h"
#include "highstate/order.h"
#include "highstate/pause.h"
#include "highstate/requisite.h"
#include "highstate/result.h"
#include "highstate/run.h"
#include "modules/exec/state/match.h"
#include "modules/grains/grains.h"
#include "modules/modules.h"
#include "render/gpg.h"
#include "store/running.h"

static const struct value *tree_argument(const struct call *call, const struct apply_plan *plan,
                                         const char *name)
{
    return plan->is_single ? NULL : call_given(call, name);
}

static bool says_test(const struct value *place)
{
    return value_is(map_get(place, "test"), VALUE_BOOL) && map_get(place, "test")->boolean;
}

/* Grains and pillar can freeze a minion as the option does. Only test=False overrules them. */
static bool is_test(const struct call *call, const struct apply_plan *plan, const struct value *pillar)
{
    const struct host *host = call->host;
    const struct value *given = call_given(call, "test");

    /* A run nested in a test=True run is a test too. */
    if (plan->is_test || (host->run.low && host->config->test))
        return true;
    if (given)
        return given->type != VALUE_BOOL || given->boolean;
    return host->config->test || value_reads_true(call_value(call, "Test")) || says_test(host->grains) ||
           says_test(pillar) || says_test(map_get(pillar, "master"));
}

static struct value *options_of(struct call *call, const struct apply_plan *plan)
{
    static const char *const switches[] = {"failhard", "state_events"};
    const struct config *config = call->host->config;
    const char *saltenv = call_cstring(call, "saltenv");
    struct value *options = value_map(call->arena);

    if (saltenv && config->lock_saltenv && !str_is(saltenv, config->saltenv))
        return call_fail(call, "lock_saltenv is enabled, so saltenv cannot be changed to %s", saltenv);
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (call_given(call, switches[i]))
            map_set(options, switches[i], value_bool(call_bool(call, switches[i])));
    }
    map_set(options, "test", value_bool(is_test(call, plan, call->host->pillar)));
    if (saltenv || (plan->has_one_saltenv && !config->saltenv))
        map_set_text(options, "saltenv", saltenv ? saltenv : "base");
    if (call_given(call, "pillarenv"))
        map_set(options, "pillarenv", call_value(call, "pillarenv"));
    else if (saltenv && config->pillarenv_from_saltenv)
        map_set_text(options, "pillarenv", saltenv);
    if (plan->top_file)
        map_set_text(options, "state_top", plan->top_file);
    return options;
}

static bool take_override(struct call *call, struct session *session)
{
    const char *encryption = call_cstring(call, "pillar_enc");

    session->pillar_override = call_given(call, "pillar");
    if (!session->pillar_override || !encryption)
        return true;
    if (strcmp(encryption, "gpg") != 0)
        return error_set(call->err, "pillar_enc can only be gpg, not '%s'", encryption);
    session->pillar_override =
        gpg_decrypt(call->arena, call->host->config, session->pillar_override, call->err);
    return session->pillar_override != NULL;
}

/* A daemon's pillar may be old, whereas brine-call has only just fetched its own. */
static struct session *open_session(struct call *call, const struct apply_plan *plan)
{
    struct value *options = options_of(call, plan);
    struct session *session =
        options ? session_new(call->arena, call->host, &state_registry, options, call->err) : NULL;

    if (!session || !take_override(call, session))
        return NULL;
    session->load_grains = grains_load;
    session->mocks = call_bool(call, "mock");

    bool is_fresh = value_is_text(map_get(call->host->job, "tgt"), "salt-call") &&
                    !session->pillar_override && !map_get(options, "pillarenv") && !call->host->run.low &&
                    !call_given(call, "saltenv");

    if (is_fresh || call->host->compiling_pillar)
        return session;
    if (!session_fetch_pillar(session, call->err))
        return NULL;
    /* A freeze that is in the pillar already, but not yet in the daemon's memory. */
    if (!map_get(session->pillar_override, "test") && is_test(call, plan, session->host.pillar)) {
        map_set(options, "test", value_bool(true));
        session->host.config = session_configure(call->arena, session->host.config, options, call->err);
    }
    return session->host.config ? session : NULL;
}

static struct value *not_run(struct call *call, const struct apply_plan *plan, struct value *errors,
                             int retcode)
{
    for (size_t i = 0; plan->goal == APPLY_RUN && i < errors->count; i++)
        log_error("%s applies nothing: %s", call->name, value_str(call->arena, errors->items[i]));
    call->retcode = retcode;
    return errors;
}

static struct value *errors_of(struct call *call, const struct apply_plan *plan,
                               const struct session *session)
{
    return not_run(call, plan, session->errors, RETCODE_NOT_COMPILED);
}

static struct value *pillar_errors(struct call *call, const struct apply_plan *plan,
                                   const struct value *errors)
{
    struct value *report = value_list(call->arena);

    list_append_text(report, "Pillar failed to render:");
    if (errors->type == VALUE_LIST)
        list_extend(report, value_copy(call->arena, errors));
    return not_run(call, plan, report, RETCODE_BAD_PILLAR);
}

static bool is_terse(const struct call *call, const struct host *host)
{
    const struct value *setting = map_get(host->grains, "state_data");

    if (!setting)
        setting = map_get(host->pillar, "state_data");
    return call_bool(call, "terse") || (host->config->state_data ? str_is(host->config->state_data, "terse")
                                                                 : value_is_text(setting, "terse"));
}

static struct value *run(struct call *call, const struct apply_plan *plan, struct session *session,
                         struct chunks chunks)
{
    struct value *results = run_chunks(session, chunks);
    struct value *notable = value_map(call->arena);

    if (!call->host->run.low)
        pause_forget(&session->host);
    call->retcode = run_has_failed(call->arena, chunks, results) ? RETCODE_STATE_FAILED : 0;
    if (plan->is_single || !is_terse(call, &session->host))
        return results;
    for (size_t i = 0; i < results->count; i++) {
        if (result_kind(results->entries[i].value) != RESULT_GOOD ||
            result_has_changes(results->entries[i].value))
            map_put(notable, results->entries[i].key, results->entries[i].value);
    }
    return notable;
}

static struct value *compile(struct call *call, struct session *session, struct value *high,
                             const struct apply_plan *plan)
{
    if (tree_argument(call, plan, "exclude"))
        high_exclude(session, high, call_names(call, "exclude"));
    if (plan->goal == APPLY_SHOW_WRITTEN) {
        map_remove(high, "__extend__");
        map_remove(high, "__exclude__");
    }
    high = high_finish(session, high);

    struct chunks chunks = chunks_from_high(session, high);

    if (session_failed(session))
        return errors_of(call, plan, session);
    if (plan->goal == APPLY_SHOW_HIGH)
        return high;
    requisites_resolve(session, chunks, plan->goal == APPLY_SHOW_WRITTEN);

    struct value *lows = order_chunks(session, chunks);

    if (plan->only_id && !session_failed(session)) {
        session->host.run.lowstate = lows;
        chunks = order_select(session, chunks, plan->only_id);
        if (!chunks.count)
            session_error(session, "No matches for ID '%s' found", plan->only_id);
    }
    if (session_failed(session))
        return errors_of(call, plan, session);
    return plan->goal == APPLY_RUN ? run(call, plan, session, chunks) : lows;
}

/* `sync_mods` is True, or names the kinds of module. */
static bool sync_as_asked(struct call *call)
{
    const struct value *asked = call_value(call, "sync_mods");
    const struct value *kinds = asked->type == VALUE_BOOL ? list_split(call->arena, BYTES("all"), BYTES(","))
                                                          : call_names(call, "sync_mods");
    struct value *keywords = value_map(call->arena);

    map_set(keywords, "saltenv", call_value(call, "saltenv"));
    for (size_t i = 0; value_truthy(asked) && i < kinds->count; i++) {
        if (!call_other(
                call, arena_printf(call->arena, "saltutil.sync_%s", value_str(call->arena, kinds->items[i])),
                NULL, keywords))
            return false;
    }
    return true;
}

static struct value *carry_out(struct call *call, const struct apply_plan *plan)
{
    struct session *session = plan->is_single || sync_as_asked(call) ? open_session(call, plan) : NULL;

    if (!session)
        return NULL;
    session->is_forced = value_truthy(tree_argument(call, plan, "force"));
    if ((plan->matches_top && !state_sync_and_match(call, session)) ||
        (plan->has_one_saltenv && !state_sync_first_grains(call, session)))
        return NULL;
    if (value_truthy(map_get(session->host.pillar, "_errors")) && !session->is_forced)
        return pillar_errors(call, plan, map_get(session->host.pillar, "_errors"));

    struct value *data = plan->gather(call, session);

    if (data && session_failed(session))
        return errors_of(call, plan, session);
    return !data || call->retcode || plan->goal == APPLY_SHOW_DATA ? data
                                                                   : compile(call, session, data, plan);
}

/* A number in `queue` is the longest that the queue may be, counting the current run. */
static bool may_wait(struct call *call)
{
    const struct config *config = call->host->config;
    const struct value *queue = call_given(call, "queue") ? call_given(call, "queue") : config->state_queue;

    if (!value_truthy(queue) || queue->type != VALUE_INT)
        return value_truthy(queue);

    const struct value *jobs = running_list(call->arena, config, call->err);
    const char *own = value_str(call->arena, map_get(call->host->job, "jid"));
    int64_t ahead = 0;

    for (size_t i = 0; jobs && i < jobs->count; i++)
        ahead += bytes_starts_with(value_content(map_get(jobs->items[i], "fun")), BYTES("state.")) &&
                 strcmp(value_str(call->arena, map_get(jobs->items[i], "jid")), own) < 0;
    return ahead < queue->integer;
}

struct value *apply_plan_run(struct call *call, struct apply_plan plan)
{
    const struct config *config = call->host->config;

    /* A run within a run has the lock already. */
    if (plan.goal != APPLY_RUN || call->host->run.low || call_bool(call, "concurrent"))
        return carry_out(call, &plan);

    int lock = lock_take(call->arena, config, may_wait(call), call->err);

    if (lock == -1) {
        struct value *refusal = value_list(call->arena);

        list_append_text(refusal, call->err->text);
        call->retcode = RETCODE_NOT_COMPILED;
        return call->err->code == EAGAIN ? refusal : NULL;
    }

    struct value *result = carry_out(call, &plan);

    close(lock);
    return result;
}
