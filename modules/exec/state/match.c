#include "modules/exec/state/match.h"

#include "common/value/merge.h"
#include "highstate/tops.h"
#include "modules/python/sync.h"
#include "transport/client/refresh.h"

enum {
    /* Each further round needs an environment that only the last one's modules have made match. */
    MOST_ROUNDS = 8,
};

static bool has_any(const struct value *fetched)
{
    for (size_t i = 0; i < fetched->count; i++) {
        if (fetched->entries[i].value->count)
            return true;
    }
    return false;
}

static bool has_faults(const struct session *session)
{
    return session_failed(session) || value_truthy(map_get(session->host.pillar, "_errors"));
}

/* A pillar may depend on custom grains, and the minion's memory holds both. */
static bool follow_grains(struct session *session, struct error *err)
{
    return session_fetch_pillar(session, err) &&
           minion_refresh(session->host.config, REFRESH_GRAINS | REFRESH_PILLAR, 0, err);
}

/* What fails to match or to render may only lack a custom grain, so even then there is something to fetch. */
static bool sync_once(struct session *session, struct value *saltenvs, bool *changed, struct error *err)
{
    struct host *host = &session->host;
    const struct value *old_grains = host->grains;
    struct sync_request order = {saltenvs, .adds_base_grains = !host->config->saltenv,
                                 .deletes_nothing = !session->matches->count || has_faults(session)};

    list_add_missing(saltenvs, map_keys(session->arena, session->matches));
    if (!saltenvs->count)
        order.saltenvs = sync_default_environments(session->arena, host->config);

    const struct value *fetched = sync_modules(host, session->arena, &order, err);

    *changed = fetched && (has_any(fetched) || host->grains != old_grains);
    if (!fetched) {
        if (!session_failed(session)) /* those errors say more */
            session_error(session, "Cannot fetch the custom modules: %s", err->text);
        return true;
    }
    if (host->grains != old_grains)
        return follow_grains(session, err);
    return !value_truthy(map_get(fetched, "pillar")) || session_fetch_pillar(session, err);
}

bool state_sync_and_match(struct call *call, struct session *session)
{
    struct value *saltenvs = value_list(call->arena);
    bool changed = true;

    for (int round = 0; changed; round++) {
        if (round == MOST_ROUNDS)
            return error_set(call->err, "the custom modules still change after %d syncs", MOST_ROUNDS);
        session->errors = value_list(session->arena);
        session->available = value_map(session->arena);
        session->matches = tops_matches(session);
        changed = false;
        if (session->host.config->autoload_dynamic_modules &&
            !sync_once(session, saltenvs, &changed, call->err))
            return false;
    }
    return true;
}

bool state_sync_first_grains(struct call *call, struct session *session)
{
    struct host *host = &session->host;
    const struct value *old_grains = host->grains;
    struct sync_request order = {sync_default_environments(call->arena, host->run.usual_config), "grains",
                                 .deletes_nothing = true};

    if (host->config->role != ROLE_MINION || host->compiling_pillar ||
        !host->config->autoload_dynamic_modules || !sync_lacks_grains(host->config))
        return true;
    if (sync_modules(host, call->arena, &order, call->err))
        return host->grains == old_grains || follow_grains(session, call->err);
    session_error(session, "Cannot fetch the custom grains: %s", call->err->text);
    return true;
}
