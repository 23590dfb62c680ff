#include "highstate/requisite_check.h"

#include "highstate/need_group.h"
#include "highstate/result.h"
#include "highstate/step.h"

enum {
    DEEPEST_PREREQ = 100,
};

/* How the states ended that one chunk needs in one way. */
struct tally {
    size_t count;
    size_t failed;
    size_t good;
    size_t changed;
    size_t muted; /* with changes that, by skip_req, set nothing off */
};

struct standing {
    struct tally of[NEED_KINDS];
    struct value *failures; /* {"sls.id": True} */
    struct value *changed;  /* the watched states that changed */
};

static struct value *hold_back(struct session *session, struct chunk *chunk, struct value *changed,
                               size_t depth);

/* What `chunk` would do if it ran now. */
static const struct value *predict(struct session *session, struct chunk *chunk, size_t depth)
{
    const struct config *config = session->host.config;
    struct value *options = value_map(session->arena);
    struct value *changed = value_list(session->arena);
    struct error err;

    if (chunk->prediction)
        return chunk->prediction;
    if (depth == DEEPEST_PREREQ)
        return result_new(session->arena, RESULT_FAILED, "prereq is nested more than %d deep",
                          DEEPEST_PREREQ);
    map_set(options, "test", value_bool(true));

    const struct config *dry = session_configure(session->arena, config, options, &err);

    if (!dry)
        return result_new(session->arena, RESULT_FAILED, "%s", err.text);
    session->host.config = dry;

    const struct value *held = hold_back(session, chunk, changed, depth + 1);

    chunk->prediction = held ? held : step_run(session, chunk, changed);
    session->host.config = config;
    return chunk->prediction;
}

static bool failure_spreads(enum need_kind kind)
{
    return kind == NEED_REQUIRE || kind == NEED_WATCH || kind == NEED_PREREQ || kind == NEED_PREREQUIRED;
}

static bool one_is_enough(enum need_kind kind)
{
    return kind == NEED_REQUIRE_ANY || kind == NEED_WATCH_ANY;
}

static bool was_held_back(const struct value *result)
{
    return value_is(map_get(result, "__state_ran__"), VALUE_BOOL) &&
           !map_get(result, "__state_ran__")->boolean;
}

static void count_need(struct standing *standing, const struct need *need, const struct value *result)
{
    struct arena *arena = standing->changed->arena;
    struct tally *tally = &standing->of[need->kind];
    enum result_kind kind = need->chunk->has_failed ? RESULT_FAILED : result_kind(result);
    bool changed = need->kind == NEED_PREREQ ? kind == RESULT_PENDING && !was_held_back(result)
                                             : kind != RESULT_FAILED && result_has_changes(result);

    if (changed && value_truthy(map_get(result, "skip_req"))) {
        changed = false;
        tally->muted++;
    }
    tally->count++;
    tally->failed += kind == RESULT_FAILED;
    tally->good += kind == RESULT_GOOD;
    tally->changed += changed;
    if (kind == RESULT_FAILED && (failure_spreads(need->kind) || one_is_enough(need->kind)))
        map_put(standing->failures, value_printf(arena, "%s.%s", need->chunk->sls, need->chunk->shown_id),
                value_bool(true));
    if (changed && (need->kind == NEED_WATCH || need->kind == NEED_WATCH_ANY))
        list_append(standing->changed,
                    value_printf(arena, "%s: %s", need->chunk->module, need->chunk->shown_id));
}

static void count_group(struct arena *arena, struct standing *standing, const struct need *need)
{
    size_t others;

    for (const struct need *member = need_group_deciding(arena, need->group, need->kind, &others); member;
         member = member->next) {
        if (member->chunk->result)
            count_need(standing, &(struct need){need->kind, member->chunk}, member->chunk->result);
    }
    standing->of[need->kind].count += others;
}

static void reverse(struct value *list)
{
    for (size_t i = 0; i < list->count / 2; i++) {
        struct value *item = list->items[i];

        list->items[i] = list->items[list->count - 1 - i];
        list->items[list->count - 1 - i] = item;
    }
}

/* Apart from the states that have it as their prereq. */
static bool is_blocked(const struct standing *standing)
{
    for (enum need_kind kind = 0; kind < NEED_KINDS; kind++) {
        const struct tally *tally = &standing->of[kind];

        if (tally->failed && kind != NEED_PREREQUIRED &&
            (failure_spreads(kind) || (one_is_enough(kind) && tally->failed == tally->count)))
            return true;
    }
    return false;
}

static bool all_good(const struct tally *tally)
{
    return tally->count && tally->good == tally->count;
}

static const char *reason_to_skip(const struct tally *of)
{
    static const char muted[] = "State was not run because requisites were skipped by another state";

    if (of[NEED_PREREQ].count && !of[NEED_PREREQ].changed)
        return of[NEED_PREREQ].muted ? muted : "No changes detected";
    if (all_good(&of[NEED_ONFAIL]) || all_good(&of[NEED_ONFAIL_ANY]) || of[NEED_ONFAIL_ALL].good)
        return "State was not run because onfail req did not change";
    if ((of[NEED_ONCHANGES].count || of[NEED_ONCHANGES_ANY].count) && !of[NEED_ONCHANGES].changed &&
        !of[NEED_ONCHANGES_ANY].changed)
        return of[NEED_ONCHANGES].muted || of[NEED_ONCHANGES_ANY].muted
                   ? muted
                   : "State was not run because none of the onchanges reqs changed";
    return NULL;
}

/* It is empty, or has only items that a template has left blank. */
static bool names_nothing(const struct value *written)
{
    for (size_t i = 0; value_is(written, VALUE_LIST) && i < written->count; i++) {
        if (!value_is_none(requisite_name_in(written->items[i])))
            return false;
    }
    return value_is(written, VALUE_LIST);
}

/* Of an empty list, no state has changed and none has failed. A listener has no needs of its own. */
static const char *reason_in_empty_list(const struct chunk *chunk)
{
    size_t triggers = 0;
    bool has_empty = false;

    for (enum need_kind kind = NEED_ONCHANGES; kind <= NEED_ONFAIL_ALL; kind++)
        has_empty |= names_nothing(map_get(chunk->low, need_keyword(kind)));
    for (const struct need *need = chunk->needs; need; need = need->next)
        triggers += need->kind >= NEED_ONCHANGES && need->kind <= NEED_ONFAIL_ALL;
    return has_empty && !triggers && !map_get(chunk->low, "sfun")
               ? "State was not run because its list of onchanges or onfail reqs is empty"
               : NULL;
}

static struct value *blocked_result(struct arena *arena, enum result_kind kind, const struct value *failures)
{
    struct buffer names = {0};

    for (size_t i = failures->count; i-- > 0;)
        buffer_printf(&names, "%s%s", failures->entries[i].key->text.data, i ? ", " : "");
    return result_new(arena, kind, "One or more requisite failed: %s", buffer_finish(&names, arena).data);
}

static struct value *hold_back(struct session *session, struct chunk *chunk, struct value *changed,
                               size_t depth)
{
    struct arena *arena = session->arena;
    struct standing standing = {.failures = value_map(arena), .changed = changed};

    for (const struct need *need = chunk->needs; need; need = need->next) {
        if (need->group) {
            count_group(arena, &standing, need);
            continue;
        }

        const struct value *result =
            need->kind == NEED_PREREQ ? predict(session, need->chunk, depth) : need->chunk->result;

        /* A prediction comes before the state that asks for it has run. */
        if (result && need->kind != NEED_LISTEN)
            count_need(&standing, need, result);
    }
    reverse(changed); /* needs are listed from the last */

    const char *reason = reason_to_skip(standing.of);

    reason = reason ? reason : reason_in_empty_list(chunk);

    struct value *result = reason ? result_new(arena, RESULT_GOOD, "%s", reason) : NULL;

    if (is_blocked(&standing)) {
        result = blocked_result(arena, RESULT_FAILED, standing.failures);
    } else if (standing.of[NEED_PREREQUIRED].failed) {
        /* As in Salt, it reports what was predicted: that it has changes still to make, or none. */
        enum result_kind kind = chunk->prediction ? result_kind(chunk->prediction) : RESULT_FAILED;

        result = blocked_result(arena, kind, standing.failures);
        chunk->has_failed = !depth && kind != RESULT_GOOD;
    }
    if (result)
        map_set(result, "__state_ran__", value_bool(false));
    return result;
}

struct value *requisites_hold_back(struct session *session, struct chunk *chunk, struct value *changed)
{
    return hold_back(session, chunk, changed, 0);
}
