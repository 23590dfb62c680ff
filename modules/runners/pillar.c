/* What the master would give a minion. */
#include "render/pillar/pillar.h"
#include "common/registry/module.h"
#include "modules/modules.h"
#include "store/minions.h"

/* A copy of those that the minion last sent, or an empty map. */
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

static struct value *pillar_show_pillar(struct call *call)
{
    const char *id = call_cstring(call, "minion");
    struct value *grains = known_grains(call, id);
    struct pillar_request request = {id, grains, call_cstring(call, "saltenv"),
                                     call_cstring(call, "pillarenv")};

    if (!grains)
        return NULL;
    if (!grains->count)
        map_set_text(grains, "fqdn", id);
    map_update(grains, call_value(call, "grains"));

    struct value *pillar = pillar_compile(call->arena, call->host->config, &exec_registry, &request);

    call->retcode = map_get(pillar, "_errors") != NULL;
    return pillar;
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
    {"show_pillar", pillar_show_pillar,
     PARAMS(MINION, KEYWORDS_ONLY, SALTENV, OPTIONAL("pillarenv", PARAM_CSTRING, "None"), KWARGS("grains")),
     "Compile a minion's pillar from the grains that it last sent. Further keywords are laid over those."},
    {"show_top", pillar_show_top, PARAMS(MINION, SALTENV),
     "Return the pillar's top files, rendered for a minion and merged."},
    {0},
};

const struct module runner_pillar = {"pillar", functions};
