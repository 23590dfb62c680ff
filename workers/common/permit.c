#include "workers/common/permit.h"

#include "auth/rules.h"
#include "common/registry/bind.h"
#include "common/registry/callees.h"
#include "common/value/print.h"
#include "modules/modules.h"
#include "store/minions.h"
#include "store/resources.h"
#include "transport/ipc/refusal.h"

enum {
    MOST_CALLEES = 10000,
};

struct callee_walk {
    struct arena *arena;
    const struct config *config;
    const struct caller *caller;
    struct error *err;
    size_t callees;
};

static const struct {
    enum acl_request_kind asked;
    const struct registry *registry;
} kinds[] = {
    [CALLEE_FUNCTION] = {ACL_JOB, &exec_registry},
    [CALLEE_STATE] = {ACL_JOB, &state_registry},
    [CALLEE_RUNNER] = {ACL_RUNNER, &runner_registry},
    [CALLEE_WHEEL] = {ACL_WHEEL, &wheel_registry},
};

static const struct function *row_of(const struct callee *callee)
{
    struct registry built_in = registry_built_in(kinds[callee->kind].registry);

    return registry_find(&built_in, &(struct host){0}, callee->name);
}

/*
 * Empty, which only a rule for any minion allows, unless ids alone decide the target, and all are known here.
 */
static const struct value *targeted_minions(const struct callee_walk *walk, const struct callee *callee)
{
    const struct config *config = walk->config;
    struct target_source source = {value_is_none(callee->tgt_type) ? "glob"
                                                                   : value_str(walk->arena, callee->tgt_type),
                                   callee->tgt, NULL, config->nodegroups};
    struct error unreadable;
    const struct target *target = target_parse(walk->arena, &source, &unreadable);
    struct value *all = value_list(walk->arena);

    if (!target || target_needs_data(target) || config->order_masters)
        return all;

    const struct value *ids = minions_matching(walk->arena, config, target, UNKNOWN_DATA_FAILS, &unreadable);
    const struct value *resources = ids ? resources_matching(walk->arena, config, target, &unreadable) : NULL;

    if (resources) {
        list_extend(all, ids);
        list_extend(all, map_keys(walk->arena, resources));
    }
    return all;
}

bool permit_target(struct arena *arena, const struct config *config, const struct caller *caller,
                   const struct value *type, const struct value *tgt, struct error *err)
{
    struct acl_request reading = {ACL_JOB, value_text(arena, "pillar.get"), NULL, value_list(arena)};

    /* A syndic's master has asked already. */
    if (!caller->rules || caller_is_syndic(caller) || !value_cstring(type) || !tgt ||
        !rules_target_guesses(arena, value_cstring(type), tgt) || acl_decide(config, caller, &reading, err))
        return true;
    return refusal_set(
        err, REFUSAL_NOT_AUTHORIZED,
        "a pattern for pillar values in a target needs the right to pillar.get on every minion");
}

/* The argument, given by position or as a keyword; or NULL. */
static const struct value *argument_of(const struct callee *call, const struct function *row,
                                       const char *name)
{
    for (size_t i = 0; i < call->given.args->count && row->params[i].name && param_is_named(&row->params[i]);
         i++) {
        if (strcmp(row->params[i].name, name) == 0)
            return call->given.args->items[i];
    }
    return map_get(call->given.kwargs, name);
}

/* A runner's own target, or the one that a function is published to. */
static bool permit_targets(const struct callee_walk *walk, const struct callee *call,
                           const struct function *row)
{
    if (call->kind == CALLEE_RUNNER && row)
        return permit_target(walk->arena, walk->config, walk->caller, argument_of(call, row, "tgt_type"),
                             argument_of(call, row, "tgt"), walk->err);
    return permit_target(walk->arena, walk->config, walk->caller, call->tgt_type, call->tgt, walk->err);
}

static bool is_blacklisted(const struct callee_walk *walk, const struct acl_request *asked)
{
    return !acl_decide(walk->config, &(struct caller){walk->caller->name}, asked, walk->err);
}

/* A rule on the outer call's arguments that gives the name literally has allowed it too. */
static enum acl_result decide_callee(struct callee_walk *walk, const struct acl_request *outer,
                                     const struct acl_request *inner, const struct callee *callee)
{
    enum acl_result result = acl_decide(walk->config, walk->caller, inner, walk->err);
    struct acl_request by_name = *outer;
    struct error same_again;

    by_name.must_name = callee->name;
    if (!result && !callee->stands_for_code && !is_blacklisted(walk, inner))
        result = acl_decide(walk->config, walk->caller, &by_name, &same_again);
    if (!result) {
        struct error cause = *walk->err;

        error_format(walk->err, "%.1000s. With these arguments, %.200s %s", cause.text,
                     value_cstring(outer->fun),
                     callee->stands_for_code ? "could do as much as that" : "would call it");
        walk->err->code = cause.code;
    }
    return result;
}

/*
 * `asked` is `call` as acl_decide has allowed it. Each step goes into its arguments, so the depth is theirs.
 */
static enum acl_result decide_beyond(struct callee_walk *walk, const struct acl_request *asked,
                                     const struct callee *call)
{
    const struct function *row = row_of(call);
    struct acl_request original = *asked;
    enum acl_result least = ACL_ALLOWED;

    /* The blacklist holds for a function under its other name too. */
    original.fun =
        value_printf(walk->arena, "%.*s.%s", (int)strcspn(call->name, "."), call->name, row ? row->name : "");
    if ((row && is_blacklisted(walk, &original)) || !permit_targets(walk, call, row))
        return ACL_REFUSED;
    for (const struct callee *callee = callees_of(walk->arena, call, row); least && callee;
         callee = callee->next) {
        struct acl_request inner = {kinds[callee->kind].asked, value_text(walk->arena, callee->name),
                                    .given = &callee->given,
                                    .has_unknown_arguments = callee->has_unknown_arguments};
        bool stays = !callee->tgt && asked->kind == ACL_JOB && inner.kind == ACL_JOB;

        if (++walk->callees > MOST_CALLEES) {
            refusal_format(walk->err, REFUSAL_NOT_AUTHORIZED, "its arguments name more than %d functions",
                           MOST_CALLEES);
            return ACL_REFUSED;
        }
        inner.minions = stays         ? asked->minions
                        : callee->tgt ? targeted_minions(walk, callee)
                                      : value_list(walk->arena);
        inner.goes_on_to_syndics = stays && asked->goes_on_to_syndics;

        enum acl_result result = decide_callee(walk, asked, &inner, callee);
        enum acl_result further = result ? decide_beyond(walk, &inner, callee) : result;

        result = further < result ? further : result;
        if ((stays || !result) && result < least)
            least = result;
    }
    return least;
}

enum acl_result permit(const struct config *config, const struct caller *caller,
                       const struct acl_request *asked, struct error *err)
{
    enum acl_result least = acl_decide(config, caller, asked, err);

    if (!caller->rules && !value_truthy(map_get(config->publisher_acl_blacklist, "modules")))
        return least;

    struct callee_walk walk = {arena_new(), config, caller, err};
    bool has_several = asked->fun->type == VALUE_LIST;

    for (size_t i = 0; least && i < (has_several ? asked->fun->count : 1); i++) {
        struct acl_request one = *asked;
        struct callee call = {asked->kind == ACL_JOB      ? CALLEE_FUNCTION
                              : asked->kind == ACL_RUNNER ? CALLEE_RUNNER
                                                          : CALLEE_WHEEL};

        one.fun = has_several ? asked->fun->items[i] : asked->fun;
        one.arguments = acl_arguments(asked, i);
        call.name = value_cstring(one.fun);
        call.given = arguments_split(walk.arena, one.arguments);

        enum acl_result result = decide_beyond(&walk, &one, &call);

        least = result < least ? result : least;
    }
    arena_free(walk.arena);
    return least;
}
