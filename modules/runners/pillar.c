/* The runner module pillar: the pillar that the master would give a minion. */
#include "pillar/pillar.h"
#include "common/registry/module.h"
#include "modules/modules.h"
#include "pillar/explain.h"
#include "store/minions.h"

/* A copy of the grains that the minion last sent, or an empty map. */
static struct value *known_grains(struct call *call, const char *id)
{
    struct database *database = database_open_to_read(call->host->config, call->err);
    struct target_subject known;
    bool ok = database && minions_subject(database, call->arena, id, &known, call->err);

    database_close(database);
    if (!ok)
        return NULL;
    return known.grains ? value_copy(call->arena, known.grains) : value_map(call->arena);
}

static bool describe_request(struct call *call, struct pillar_request *request)
{
    const char *id = call_cstring(call, "minion");
    struct value *grains = known_grains(call, id);

    if (!grains)
        return false;
    if (!grains->count)
        map_set_text(grains, "fqdn", id);
    map_update(grains, call_value(call, "grains"));
    *request =
        (struct pillar_request){id, grains, call_cstring(call, "saltenv"), call_cstring(call, "pillarenv")};
    return true;
}

static struct value *pillar_show_pillar(struct call *call)
{
    struct pillar_request request;

    if (!describe_request(call, &request))
        return NULL;

    struct value *pillar = pillar_compile(call->arena, call->host->config, &exec_registry, &request);

    call->retcode = map_get(pillar, "_errors") != NULL;
    return pillar;
}

static struct value *pillar_explain_key(struct call *call)
{
    struct pillar_request request;

    if (!describe_request(call, &request))
        return NULL;

    struct value *origins = value_list(call->arena);
    const struct value *pillar =
        pillar_origins(call->arena, call->host->config, &exec_registry, &request, origins);
    struct value *account = pillar_explain(call->arena, pillar, origins, call_bytes(call, "key"));

    call->retcode = map_get(account, "errors") != NULL;
    if (call->retcode || map_get(account, "value") || map_get(account, "sources")->count)
        return account;
    return call_fail(call, "nothing sets '%s' in the pillar of %s", call_cstring(call, "key"), request.id);
}

static struct value *pillar_show_top(struct call *call)
{
    const char *id = call_cstring(call, "minion");
    struct pillar_request request = {id, known_grains(call, id), call_cstring(call, "saltenv")};

    if (!request.grains)
        return NULL;

    struct value *top = pillar_top(call->arena, call->host->config, &exec_registry, &request);

    call->retcode = top->type == VALUE_LIST;
    return top;
}

#define MINION OPTIONAL("minion", PARAM_CSTRING, "'*'")
#define SALTENV OPTIONAL("saltenv", PARAM_CSTRING, "'base'")

static const struct function functions[] = {
    {"explain", pillar_explain_key,
     PARAMS(REQUIRED("minion", PARAM_CSTRING), REQUIRED("key", PARAM_CSTRING), KEYWORDS_ONLY, SALTENV,
            OPTIONAL("pillarenv", PARAM_CSTRING, "None"), KWARGS("grains")),
     "Show a key of a minion's pillar, and the files and lines that set it, in the order of their merging."},
    {"show_pillar", pillar_show_pillar,
     PARAMS(MINION, KEYWORDS_ONLY, SALTENV, OPTIONAL("pillarenv", PARAM_CSTRING, "None"), KWARGS("grains")),
     "Compile a minion's pillar from the grains that it last sent. Further keywords are laid over those."},
    {"show_top", pillar_show_top, PARAMS(MINION, SALTENV),
     "Return the pillar's top files, rendered for a minion and merged."},
    {0},
};

const struct module runner_pillar = {"pillar", functions};
