/* The execution module match: whether a target matches this minion. */
#include "common/target/target.h"
#include "common/value/print.h"
#include "modules/common/filter_by.h"
#include "pillar/pillar.h"

/* True or False; NULL if it cannot be known, since False would choose a template's other branch. */
static struct value *matches(struct call *call, struct target_source source, const char *id)
{
    const struct host *host = call->host;
    struct target_subject subject = {id ? id : host->config->id, host->grains, host->pillar};

    source.nodegroups = host->config->nodegroups;
    if (source.expression->type != VALUE_LIST)
        source.expression = value_text(call->arena, value_str(call->arena, source.expression));

    const struct target *target = target_parse(call->arena, &source, call->err);

    /* A state run has checked its own pillar, unless it is forced. */
    if (!target ||
        (target_needs_pillar(target) && !host->run.low && !pillar_is_whole(host->pillar, call->err)))
        return NULL;
    return value_bool(target_matches(target, &subject));
}

/* In these three, the function's name is the target's type. */
static struct value *match_by_id(struct call *call)
{
    struct target_source source = {call->function->name, call_value(call, "tgt")};

    return matches(call, source, call_cstring(call, "minion_id"));
}

static struct value *match_by_data(struct call *call)
{
    struct target_source source = {call->function->name, call_value(call, "tgt"),
                                   call_cstring(call, "delimiter")};

    return matches(call, source, NULL);
}

static struct value *match_by_address(struct call *call)
{
    return matches(call, (struct target_source){call->function->name, call_value(call, "tgt")}, NULL);
}

static struct value *matches_as_asked(struct call *call, const struct value *expression)
{
    return matches(call, (struct target_source){call_cstring(call, "tgt_type"), expression},
                   call_cstring(call, "minion_id"));
}

static struct value *match_filter_by(struct call *call)
{
    const struct value *table = call_value(call, "lookup");
    struct value *fallback = map_find(table, call_value(call, "default"));

    for (size_t i = 0; i < table->count; i++) {
        const struct value *match = matches_as_asked(call, table->entries[i].key);

        if (!match)
            return NULL;
        if (match->boolean)
            return filter_by_merge(call, table->entries[i].value, call_bool(call, "merge_lists"));
    }
    return fallback ? fallback : value_null();
}

static struct value *match_ifelse(struct call *call)
{
    const struct value *args = call_value(call, "args");

    if (args->count % 2 == 0)
        return call_refuse(call, "ifelse takes pairs of a target and a value, and then a default");
    for (size_t i = 0; i + 1 < args->count; i += 2) {
        const struct value *condition = args->items[i];
        const struct value *match =
            condition->type == VALUE_BOOL ? condition : matches_as_asked(call, condition);

        if (!match)
            return NULL;
        if (match->boolean)
            return filter_by_merge(call, args->items[i + 1], call_bool(call, "merge_lists"));
    }
    return args->items[args->count - 1];
}

static struct value *match_search_by(struct call *call)
{
    const struct value *table = call_value(call, "lookup");
    struct value *keys = value_list(call->arena);

    for (size_t i = 0; i < table->count; i++) {
        const struct value *targets = table->entries[i].value;

        if (targets->type != VALUE_LIST)
            return call_refuse(call, "each entry of lookup must be a list of targets");
        for (size_t j = 0; j < targets->count; j++) {
            const struct value *match = matches_as_asked(call, targets->items[j]);

            if (!match)
                return NULL;
            if (match->boolean)
                list_append(keys, table->entries[i].key);
        }
    }
    return keys->count ? keys : value_null();
}

#define TARGET REQUIRED("tgt", PARAM_ANY)
#define MINION_ID OPTIONAL("minion_id", PARAM_CSTRING, "None")
#define AS_ASKED OPTIONAL("tgt_type", PARAM_CSTRING, "'compound'"), MINION_ID
#define MERGE OPTIONAL("merge", PARAM_ANY, "None"), OPTIONAL("merge_lists", PARAM_BOOL, "False")

static const struct param id_params[] = {TARGET, MINION_ID, {0}};
static const struct param data_params[] = {TARGET, OPTIONAL("delimiter", PARAM_CSTRING, "':'"), {0}};

static const struct function functions[] = {
    {"glob", match_by_id, id_params, "Return whether the id matches a glob."},
    {"list", match_by_id, id_params, "Return whether the id is in a list."},
    {"pcre", match_by_id, id_params, "Return whether the id matches a regular expression."},
    {"compound", match_by_id, id_params, "Return whether the minion matches a compound target."},
    {"grain", match_by_data, data_params, "Return whether a grain matches, as in os:Deb*."},
    {"grain_pcre", match_by_data, data_params, "Return whether a grain matches a regular expression."},
    {"pillar", match_by_data, data_params, "Return whether a pillar value matches, as in role:web*."},
    {"pillar_pcre", match_by_data, data_params,
     "Return whether a pillar value matches a regular expression."},
    {"ipcidr", match_by_address, PARAMS(TARGET), "Return whether the minion has an address in a network."},
    {"filter_by", match_filter_by,
     PARAMS(REQUIRED("lookup", PARAM_MAP), AS_ASKED, MERGE, OPTIONAL("default", PARAM_ANY, "'default'")),
     "Return the first entry of lookup whose key is a target that matches."},
    {"ifelse", match_ifelse, PARAMS(VARARGS("args"), AS_ASKED, MERGE),
     "From pairs of a target and a value, return the first value whose target matches, or else the last "
     "argument."},
    {"search_by", match_search_by, PARAMS(REQUIRED("lookup", PARAM_MAP), AS_ASKED),
     "Return the keys of lookup whose lists have a target that matches, or None."},
    {0},
};

const struct module exec_match = {"match", functions};
