/*
 * The execution module mine: the mine, from a minion. A masterless minion has only its own entries, which it
 * computes on demand.
 */
#include "store/mine.h"

#include "common/base/log.h"
#include "common/registry/registry.h"
#include "common/target/target.h"
#include "common/value/print.h"
#include "modules/common/master.h"
#include "pillar/pillar.h"
#include "transport/client/uplink.h"

struct mine_function {
    const char *function;
    struct value *args;
    struct value *kwargs;
    struct value *acl; /* allow_tgt and allow_tgt_type */
};

/* A map is keywords; a list is arguments, with keywords in the maps among them. */
static struct mine_function read_mine_function(struct arena *arena, const char *name,
                                               const struct value *definition)
{
    struct mine_function mine = {name, value_list(arena), value_map(arena)};

    if (value_is(definition, VALUE_MAP))
        map_update(mine.kwargs, definition);
    for (size_t i = 0; value_is(definition, VALUE_LIST) && i < definition->count; i++) {
        if (value_is(definition->items[i], VALUE_MAP))
            map_update(mine.kwargs, definition->items[i]);
        else
            list_append(mine.args, definition->items[i]);
    }
    if (value_truthy(map_get(mine.kwargs, "mine_function")))
        mine.function = value_str(arena, map_get(mine.kwargs, "mine_function"));
    mine.acl = MAP_PICK(arena, mine.kwargs, "allow_tgt", "allow_tgt_type");
    map_remove(mine.kwargs, "mine_function");
    map_remove(mine.kwargs, "allow_tgt");
    map_remove(mine.kwargs, "allow_tgt_type");
    return mine;
}

static struct value *make_entry(struct call *call, const struct mine_function *mine)
{
    struct value *result = call_other(call, mine->function, mine->args, mine->kwargs);

    if (!result || !map_get(mine->acl, "allow_tgt"))
        return result;
    /*
     * To Salt's master an empty target restricts nothing, so this is a list with a name that no minion can
     * have.
     */
    if (!value_truthy(map_get(mine->acl, "allow_tgt"))) {
        map_set_text(mine->acl, "allow_tgt", "/");
        map_set_text(mine->acl, "allow_tgt_type", "list");
    }
    map_set(mine->acl, MINE_GUARDED_DATA, result);
    map_set_int(mine->acl, MINE_GUARD, 1);
    return mine->acl;
}

/* A list of names is those functions without arguments. */
static void add_definitions(struct value *all, const struct value *more)
{
    if (value_is(more, VALUE_MAP))
        map_update(all, more);
    for (size_t i = 0; value_is(more, VALUE_LIST) && i < more->count; i++)
        map_put(all, more->items[i], value_null());
}

static struct value *configured(const struct call *call)
{
    struct value *all = value_map(call->arena);

    add_definitions(all, map_get(call->host->pillar, "mine_functions"));
    add_definitions(all, call->host->config->mine_functions);
    return value_copy(call->arena, all);
}

static struct value *store(struct call *call, const struct value *data, bool clear)
{
    struct value *load = value_map(call->arena);

    map_set(load, "data", data);
    map_set(load, "clear", value_bool(clear));
    return master_ask(call, "_mine", load);
}

/* The entry of a function that fails stays as it was. */
static struct value *compute_entries(struct call *call, const struct value *definitions)
{
    struct value *data = value_map(call->arena);

    for (size_t i = 0; i < definitions->count; i++) {
        const char *name = value_str(call->arena, definitions->entries[i].key);
        struct mine_function mine = read_mine_function(call->arena, name, definitions->entries[i].value);
        const struct value *entry = make_entry(call, &mine);

        if (entry)
            map_set(data, name, entry);
        else
            log_error("The mine's entry %s is left out: %s", name, call->err->text);
    }
    return data;
}

static struct value *mine_update(struct call *call)
{
    struct value *definitions = value_map(call->arena);

    add_definitions(definitions, call_given(call, "mine_functions"));
    if (!definitions->count && !call_lists_none(call, "mine_functions"))
        definitions = configured(call);
    if (!definitions->count)
        return value_null();
    if (!call->host->uplink)
        return value_bool(true);

    const struct value *data = compute_entries(call, definitions);
    /* Pillar errors do not stop the update, since a missing mine entry may be their cause. */
    bool is_whole = data->count == definitions->count && pillar_is_whole(call->host->pillar, call->err);

    call->retcode = data->count != definitions->count;
    if (is_whole || !call_bool(call, "clear"))
        return store(call, data, call_bool(call, "clear"));
    return store(call, data, false)
               ? call_fail(call, "the mine was not cleared, since a function or the pillar failed")
               : NULL;
}

static struct value *mine_send(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *given = call_value(call, "kwargs");
    const struct value *definition = map_get(given, "mine_function") ? NULL : map_get(configured(call), name);
    struct mine_function usual = read_mine_function(call->arena, name, definition);
    struct mine_function mine = read_mine_function(call->arena, name, given);
    struct value *data = value_map(call->arena);

    /* What failed may be this entry's allow_tgt. */
    if (!call->host->run.low && !pillar_is_whole(call->host->pillar, call->err))
        return NULL;
    mine.args = call_value(call, "args");
    /* An alias in mine_functions names no function of its own. */
    if (strcmp(usual.function, name) != 0 && !mine.args->count) {
        map_update(usual.kwargs, mine.kwargs);
        mine = (struct mine_function){usual.function, usual.args, usual.kwargs, mine.acl};
    } else if (strcmp(usual.function, name) != 0) {
        mine.function = usual.function;
    }
    /* Sending an entry again must not lift the allow_tgt that mine_functions gives it. */
    if (!map_get(mine.acl, "allow_tgt"))
        mine.acl = usual.acl;

    const struct value *entry = make_entry(call, &mine);
    if (!entry)
        return NULL;

    map_set(data, call_cstring(call, "name"), entry);
    return store(call, data, false);
}

static struct value *own_entry(struct call *call, const struct value *name)
{
    const struct value *definition = map_find(configured(call), name);
    struct value *found = value_map(call->arena);

    if (!definition || call_bool(call, "exclude_minion"))
        return found;

    struct mine_function mine = read_mine_function(call->arena, value_str(call->arena, name), definition);
    const struct value *result = call_other(call, mine.function, mine.args, mine.kwargs);

    if (result)
        map_set(found, call->host->config->id, result);
    return result ? found : NULL;
}

static struct value *get_locally(struct call *call)
{
    const struct host *host = call->host;
    const struct value *given = call_value(call, "fun");
    const struct value *names =
        value_is(given, VALUE_LIST) ? given : list_split(call->arena, value_content(given), BYTES(","));
    struct target_source source = {call_cstring(call, "tgt_type"), call_value(call, "tgt")};
    const struct target *target = target_parse(call->arena, &source, call->err);
    struct value *by_name = value_map(call->arena);

    if (!target ||
        !target_matches(target, &(struct target_subject){host->config->id, host->grains, host->pillar}))
        return target ? by_name : NULL;
    for (size_t i = 0; i < names->count; i++) {
        struct value *found = own_entry(call, names->items[i]);

        if (!found || (names != given && names->count == 1))
            return found;
        if (found->count)
            map_put(by_name, names->items[i], found);
    }
    return by_name;
}

/* Salt's master gives an empty result for a target that it cannot read. Only a master has the node groups. */
static bool check_target(struct call *call)
{
    struct target_source source = {call_cstring(call, "tgt_type"), call_value(call, "tgt")};
    const char *text = value_str(call->arena, source.expression);

    return strcmp(source.type, "compound") != 0 || strstr(text, "N@") || strstr(text, "R@") ||
           target_parse(call->arena, &source, call->err);
}

static struct value *mine_get(struct call *call)
{
    if (!call->host->uplink)
        return get_locally(call);

    struct value *load = CALL_PICK(call, "tgt", "fun", "tgt_type");

    map_set_text(load, "cmd", "_mine_get");

    struct value *found =
        check_target(call) ? uplink_ask(call->host->uplink, call->arena, load, call->err) : NULL;

    if (found && found->type != VALUE_MAP)
        return call_fail(call, "the master could not read the mine; its log says why");
    if (found && call_bool(call, "exclude_minion"))
        map_remove(found, call->host->config->id);
    return found;
}

static struct value *mine_delete(struct call *call)
{
    return master_ask(call, "_mine_delete", CALL_PICK(call, "fun"));
}

static struct value *mine_flush(struct call *call)
{
    return master_ask(call, "_mine_flush", value_map(call->arena));
}

/* {function: its arguments, and then a map for each keyword} */
static struct value *describe_alias(struct arena *arena, const struct mine_function *alias)
{
    struct value *arguments = value_copy(arena, alias->args);
    struct value *described = value_map(arena);

    for (size_t i = 0; i < alias->kwargs->count; i++) {
        struct value *keyword = value_map(arena);

        map_put(keyword, alias->kwargs->entries[i].key, alias->kwargs->entries[i].value);
        list_append(arguments, keyword);
    }
    map_set(described, alias->function, arguments);
    return described;
}

static struct value *mine_valid(struct call *call)
{
    const struct value *definitions = configured(call);
    struct value *valid = value_map(call->arena);

    for (size_t i = 0; i < definitions->count; i++) {
        struct entry entry = definitions->entries[i];
        const char *name = value_str(call->arena, entry.key);
        struct mine_function mine_function = read_mine_function(call->arena, name, entry.value);

        if (registry_find(call->host->functions, call->host, mine_function.function))
            map_put(valid, entry.key,
                    strcmp(mine_function.function, name) == 0 ? entry.value
                                                              : describe_alias(call->arena, &mine_function));
    }
    return definitions->count ? valid : value_null();
}

static const struct function functions[] = {
    {"delete", mine_delete, PARAMS(REQUIRED("fun", PARAM_CSTRING)), "Delete one of this minion's entries."},
    {"flush", mine_flush, NO_PARAMS, "Delete all of this minion's entries."},
    {"get", mine_get,
     PARAMS(REQUIRED("tgt", PARAM_ANY), REQUIRED("fun", PARAM_ANY),
            OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'"), OPTIONAL("exclude_minion", PARAM_BOOL, "False")),
     "Return the targeted minions' entries of that name, or of those names."},
    {"send", mine_send, PARAMS(REQUIRED("name", PARAM_CSTRING), VARARGS("args"), KWARGS("kwargs")),
     "Run one function, the one in mine_function, or an alias of mine_functions, and store its result under "
     "name. allow_tgt limits who reads it.",
     .calls = CALLS_MINE_ENTRY},
    {"update", mine_update,
     PARAMS(OPTIONAL("clear", PARAM_BOOL, "False"), OPTIONAL("mine_functions", PARAM_ANY, "None")),
     "Run the mine_functions of the configuration and the pillar, and store their results.",
     .calls = CALLS_MINE_FUNCTIONS},
    {"valid", mine_valid, NO_PARAMS, "List the mine_functions that exist on this minion."},
    {0},
};

const struct module exec_mine = {"mine", functions};
