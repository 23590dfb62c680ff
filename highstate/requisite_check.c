#include "highstate/requisite_check.h"

#include "highstate/requisite_group.h"
#include "highstate/result.h"
#include "highstate/step.h"

enum {
    DEEPEST_PREREQ = 100,
};

/* How the states ended that one chunk has as one kind of requisite. */
struct result_counts {
    size_t count;
    size_t failed;
    size_t good;
    size_t changed;
    size_t muted; /* with changes that, by skip_req, set nothing off */
};

struct requisite_results {
    struct result_counts of[REQUISITE_KINDS];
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

    const struct config *test = session_configure(session->arena, config, options, &err);

    if (!test)
        return result_new(session->arena, RESULT_FAILED, "%s", err.text);
    session->host.config = test;

    const struct value *held = hold_back(session, chunk, changed, depth + 1);

    chunk->prediction = held ? held : step_run(session, chunk, changed);
    session->host.config = config;
    return chunk->prediction;
}

static bool failure_spreads(enum requisite_kind kind)
{
    return kind == REQUISITE_REQUIRE || kind == REQUISITE_WATCH || kind == REQUISITE_PREREQ ||
           kind == REQUISITE_PREREQUIRED;
}

static bool one_is_enough(enum requisite_kind kind)
{
    return kind == REQUISITE_REQUIRE_ANY || kind == REQUISITE_WATCH_ANY;
}

static bool was_held_back(const struct value *result)
{
    return value_is(map_get(result, "__state_ran__"), VALUE_BOOL) &&
           !map_get(result, "__state_ran__")->boolean;
}

static void count_requisite(struct requisite_results *requisite_results, const struct requisite *requisite,
                            const struct value *result)
{
    struct arena *arena = requisite_results->changed->arena;
    struct result_counts *tally = &requisite_results->of[requisite->kind];
    enum result_kind kind = requisite->chunk->has_failed ? RESULT_FAILED : result_kind(result);
    bool changed = requisite->kind == REQUISITE_PREREQ ? kind == RESULT_PENDING && !was_held_back(result)
                                                       : kind != RESULT_FAILED && result_has_changes(result);

    if (changed && value_truthy(map_get(result, "skip_req"))) {
        changed = false;
        tally->muted++;
    }
    tally->count++;
    tally->failed += kind == RESULT_FAILED;
    tally->good += kind == RESULT_GOOD;
    tally->changed += changed;
    if (kind == RESULT_FAILED && (failure_spreads(requisite->kind) || one_is_enough(requisite->kind)))
        map_put(requisite_results->failures,
                value_printf(arena, "%s.%s", requisite->chunk->sls, requisite->chunk->shown_id),
                value_bool(true));
    if (changed && (requisite->kind == REQUISITE_WATCH || requisite->kind == REQUISITE_WATCH_ANY))
        list_append(requisite_results->changed,
                    value_printf(arena, "%s: %s", requisite->chunk->module, requisite->chunk->shown_id));
}

static void count_group(struct arena *arena, struct requisite_results *requisite_results,
                        const struct requisite *requisite)
{
    size_t others;

    for (const struct requisite *member =
             requisite_group_deciding(arena, requisite->group, requisite->kind, &others);
         member; member = member->next) {
        if (member->chunk->result)
            count_requisite(requisite_results, &(struct requisite){requisite->kind, member->chunk},
                            member->chunk->result);
    }
    requisite_results->of[requisite->kind].count += others;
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
static bool is_blocked(const struct requisite_results *requisite_results)
{
    for (enum requisite_kind kind = 0; kind < REQUISITE_KINDS; kind++) {
        const struct result_counts *tally = &requisite_results->of[kind];

        if (tally->failed && kind != REQUISITE_PREREQUIRED &&
            (failure_spreads(kind) || (one_is_enough(kind) && tally->failed == tally->count)))
            return true;
    }
    return false;
}

static bool all_good(const struct result_counts *tally)
{
    return tally->count && tally->good == tally->count;
}

static const char *reason_to_skip(const struct result_counts *of)
{
    static const char muted[] = "Not run: the states that changed have skip_req";

    if (of[REQUISITE_PREREQ].count && !of[REQUISITE_PREREQ].changed)
        return of[REQUISITE_PREREQ].muted ? muted : "No changes detected";
    if (all_good(&of[REQUISITE_ONFAIL]) || all_good(&of[REQUISITE_ONFAIL_ANY]) ||
        of[REQUISITE_ONFAIL_ALL].good)
        return "State was not run because onfail req did not change";
    if ((of[REQUISITE_ONCHANGES].count || of[REQUISITE_ONCHANGES_ANY].count) &&
        !of[REQUISITE_ONCHANGES].changed && !of[REQUISITE_ONCHANGES_ANY].changed)
        return of[REQUISITE_ONCHANGES].muted || of[REQUISITE_ONCHANGES_ANY].muted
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

/* Of an empty list, no state has changed and none has failed. A listener has no requisites of its own. */
static const char *reason_in_empty_list(const struct chunk *chunk)
{
    size_t triggers = 0;
    bool has_empty = false;

    for (enum requisite_kind kind = REQUISITE_ONCHANGES; kind <= REQUISITE_ONFAIL_ALL; kind++)
        has_empty |= names_nothing(map_get(chunk->low, requisite_keyword(kind)));
    for (const struct requisite *requisite = chunk->requisites; requisite; requisite = requisite->next)
        triggers += requisite->kind >= REQUISITE_ONCHANGES && requisite->kind <= REQUISITE_ONFAIL_ALL;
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
    struct requisite_results requisite_results = {.failures = value_map(arena), .changed = changed};

    for (const struct requisite *requisite = chunk->requisites; requisite; requisite = requisite->next) {
        if (requisite->group) {
            count_group(arena, &requisite_results, requisite);
            continue;
        }

        const struct value *result = requisite->kind == REQUISITE_PREREQ
                                         ? predict(session, requisite->chunk, depth)
                                         : requisite->chunk->result;

        /* A prediction comes before the state that asks for it has run. */
        if (result && requisite->kind != REQUISITE_LISTEN)
            count_requisite(&requisite_results, requisite, result);
    }
    reverse(changed); /* requisites are listed from the last */

    const char *reason = reason_to_skip(requisite_results.of);

    reason = reason ? reason : reason_in_empty_list(chunk);

    struct value *result = reason ? result_new(arena, RESULT_GOOD, "%s", reason) : NULL;

    if (is_blocked(&requisite_results)) {
        result = blocked_result(arena, RESULT_FAILED, requisite_results.failures);
    } else if (requisite_results.of[REQUISITE_PREREQUIRED].failed) {
        /* As in Salt, it reports what was predicted: that it has changes still to make, or none. */
        enum result_kind kind = chunk->prediction ? result_kind(chunk->prediction) : RESULT_FAILED;

        result = blocked_result(arena, kind, requisite_results.failures);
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
