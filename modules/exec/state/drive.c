#include "modules/exec/state/drive.h"

#include <errno.h>
#include <unistd.h>

#include "common/value/print.h"
#include "highstate/high.h"
#include "highstate/lock.h"
#include "highstate/order.h"
#include "highstate/requisite.h"
#include "highstate/result.h"
#include "highstate/run.h"
#include "modules/grains/grains.h"
#include "modules/modules.h"
#include "render/gpg.h"

/* Salt's exit codes. */
enum {
    RETCODE_NOT_COMPILED = 1,
    RETCODE_STATE_FAILED = 2,
    RETCODE_BAD_PILLAR = 5,
};

static struct value *options_of(struct call *call, const struct drive_plan *plan)
{
    static const char *const switches[] = {"test", "failhard", "state_events"};
    struct value *options = value_map(call->arena);

    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (call_given(call, switches[i]))
            map_set(options, switches[i], value_bool(call_bool(call, switches[i])));
    }
    /* A run within a dry run is one too. */
    if (plan->is_dry || (call->host->state && call->host->config->test))
        map_set(options, "test", value_bool(true));
    if (call_given(call, "saltenv"))
        map_set(options, "saltenv", call_value(call, "saltenv"));
    if (call_given(call, "pillarenv"))
        map_set(options, "pillarenv", call_value(call, "pillarenv"));
    else if (call_given(call, "saltenv") && call->host->config->pillarenv_from_saltenv)
        map_set(options, "pillarenv", call_value(call, "saltenv"));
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
        return error_set(call->err, "'%s' is not a valid decryption renderer; there is gpg", encryption);
    session->pillar_override =
        gpg_decrypt(call->arena, call->host->config, session->pillar_override, call->err);
    return session->pillar_override != NULL;
}

/* A daemon's pillar may be old, whereas brine-call has only just fetched its own. */
static struct session *open_session(struct call *call, const struct drive_plan *plan)
{
    const struct value *options = options_of(call, plan);
    struct session *session = session_new(call->arena, call->host, &state_registry, options, call->err);

    if (!session || !take_override(call, session))
        return NULL;
    session->load_grains = grains_load;

    bool is_fresh = value_is_text(map_get(call->host->job, "tgt"), "salt-call") &&
                    !session->pillar_override && !map_get(options, "pillarenv");

    return is_fresh || call->host->compiling_pillar || session_fetch_pillar(session, call->err) ? session
                                                                                                : NULL;
}

static struct value *errors_of(struct call *call, const struct session *session)
{
    call->retcode = RETCODE_NOT_COMPILED;
    return session->errors;
}

static struct value *pillar_errors(struct call *call, const struct value *errors)
{
    struct value *report = value_list(call->arena);

    list_append_text(report, "Pillar failed to render with the following messages:");
    if (errors->type == VALUE_LIST)
        list_extend(report, value_copy(call->arena, errors));
    call->retcode = RETCODE_BAD_PILLAR;
    return report;
}

static struct value *run(struct call *call, struct session *session, struct chunks chunks)
{
    struct value *results = run_chunks(session, chunks);

    for (size_t i = 0; i < results->count; i++) {
        if (result_kind(results->entries[i].value) == RESULT_FAILED)
            call->retcode = RETCODE_STATE_FAILED;
    }
    return results;
}

static struct value *compile(struct call *call, struct session *session, struct value *high,
                             const struct drive_plan *plan)
{
    if (call_given(call, "exclude"))
        high_exclude(session, high, call_names(call, "exclude"));
    if (plan->goal == DRIVE_SHOW_WRITTEN) {
        map_remove(high, "__extend__");
        map_remove(high, "__exclude__");
    }
    high = high_settle(session, high);

    struct chunks chunks = chunks_from_high(session, high);

    if (session_failed(session))
        return errors_of(call, session);
    if (plan->goal == DRIVE_SHOW_HIGH)
        return high;
    requisites_resolve(session, chunks, plan->goal == DRIVE_SHOW_WRITTEN);

    struct value *lows = order_chunks(session, chunks);

    if (plan->only_id && !session_failed(session)) {
        chunks = order_select(session, chunks, plan->only_id);
        if (!chunks.count)
            session_error(session, "No matches for ID '%s' found", plan->only_id);
    }
    if (session_failed(session))
        return errors_of(call, session);
    return plan->goal == DRIVE_RUN ? run(call, session, chunks) : lows;
}

/* `sync_mods` is True, or names kinds of module. */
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

static struct value *carry_out(struct call *call, const struct drive_plan *plan)
{
    struct session *session = sync_as_asked(call) ? open_session(call, plan) : NULL;

    if (!session)
        return NULL;
    if (value_truthy(map_get(session->host.pillar, "_errors")))
        return pillar_errors(call, map_get(session->host.pillar, "_errors"));

    struct value *data = plan->gather(call, session);

    if (data && session_failed(session))
        return errors_of(call, session);
    return !data || plan->goal == DRIVE_SHOW_DATA ? data : compile(call, session, data, plan);
}

struct value *drive(struct call *call, struct drive_plan plan)
{
    const struct config *config = call->host->config;

    /* A run within a run has the lock already. */
    if (plan.goal != DRIVE_RUN || call->host->state || call_bool(call, "concurrent"))
        return carry_out(call, &plan);

    bool waits = call_given(call, "queue") ? call_bool(call, "queue") : value_truthy(config->state_queue);
    int lock = lock_take(call->arena, config, waits, call->err);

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
