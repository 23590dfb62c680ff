/*
 * The runner module cache. The minion data cache: the grains, pillar and mine that the master keeps of each
 * minion.
 */
#include "common/registry/module.h"
#include "store/mine.h"
#include "store/minions.h"
#include "transport/rpc/store.h"

enum {
    STORE_SECONDS = 60,
};

enum cache_part {
    PART_GRAINS,
    PART_PILLAR,
    PART_MINE,
};

static struct value *targeted(struct call *call)
{
    const struct config *config = call->host->config;
    struct target_source source = {call_cstring(call, "tgt_type"), call_value(call, "tgt"), NULL,
                                   config->nodegroups};
    const struct target *target = target_parse(call->arena, &source, call->err);

    return target ? minions_matching(call->arena, config, target, UNKNOWN_DATA_FAILS, call->err) : NULL;
}

static const struct value *read_one(struct call *call, struct database *database, const char *id,
                                    enum cache_part part)
{
    struct target_subject subject;

    if (part == PART_MINE)
        return mine_of(database, call->arena, id, call->err);
    if (!minions_subject(database, call->arena, id, &subject, call->err))
        return NULL;

    const struct value *data = part == PART_GRAINS ? subject.grains : subject.pillar;

    return data ? data : value_map(call->arena);
}

static struct value *read_kept(struct call *call, enum cache_part part)
{
    const struct value *ids = targeted(call);
    struct database *database = ids ? database_open_to_read(call->host->config, call->err) : NULL;
    struct value *found = database ? value_map(call->arena) : NULL;

    for (size_t i = 0; found && i < ids->count; i++) {
        const struct value *data = read_one(call, database, value_cstring(ids->items[i]), part);

        if (data)
            map_put(found, ids->items[i], data);
        else
            found = NULL;
    }
    database_close(database);
    return found;
}

static struct value *cache_grains(struct call *call)
{
    return read_kept(call, PART_GRAINS);
}

static struct value *cache_pillar(struct call *call)
{
    return read_kept(call, PART_PILLAR);
}

static struct value *cache_mine(struct call *call)
{
    return read_kept(call, PART_MINE);
}

static struct value *clear(struct call *call, struct store_clear_minions order)
{
    if (!call_given(call, "tgt"))
        return call_refuse(call, "it needs a target; '*' clears every minion");

    order.ids = targeted(call);
    if (!order.ids ||
        !store_clear_minions_sync(call->arena, call->host->config, &order, STORE_SECONDS, call->err))
        return NULL;
    return value_bool(true);
}

static struct value *cache_clear_all(struct call *call)
{
    return clear(call, (struct store_clear_minions){.grains = true, .pillar = true, .mine = true});
}

static struct value *cache_clear_grains(struct call *call)
{
    return clear(call, (struct store_clear_minions){.grains = true});
}

static struct value *cache_clear_pillar(struct call *call)
{
    return clear(call, (struct store_clear_minions){.pillar = true});
}

static struct value *cache_clear_mine(struct call *call)
{
    return clear(call, (struct store_clear_minions){.mine = true});
}

static struct value *cache_clear_mine_func(struct call *call)
{
    if (!call_given(call, "clear_mine_func_flag"))
        return call_refuse(call, "it needs the entry's name, as clear_mine_func_flag");
    return clear(call, (struct store_clear_minions){.mine = call_cstring(call, "clear_mine_func_flag")});
}

#define TARGET(fallback) OPTIONAL("tgt", PARAM_ANY, fallback), OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'")

static const struct function functions[] = {
    {"clear_all", cache_clear_all, PARAMS(TARGET("None")), "Forget the minions' grains, pillar and mine."},
    {"clear_grains", cache_clear_grains, PARAMS(TARGET("None")), "Forget the minions' grains."},
    {"clear_mine", cache_clear_mine, PARAMS(TARGET("None")), "Forget the minions' mine."},
    {"clear_mine_func", cache_clear_mine_func,
     PARAMS(TARGET("None"), OPTIONAL("clear_mine_func_flag", PARAM_CSTRING, "None")),
     "Forget one entry of the minions' mine."},
    {"clear_pillar", cache_clear_pillar, PARAMS(TARGET("None")), "Forget the minions' pillar."},
    {"grains", cache_grains, PARAMS(TARGET("'*'")), "Return the grains that the minions last sent."},
    {"mine", cache_mine, PARAMS(TARGET("'*'")), "Return the minions' mine."},
    {"pillar", cache_pillar, PARAMS(TARGET("'*'")), "Return the pillar that the minions last got."},
    {0},
};

const struct module runner_cache = {"cache", functions};
