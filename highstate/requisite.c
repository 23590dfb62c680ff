#include "highstate/requisite.h"

#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "highstate/chunk_index.h"
#include "highstate/requisite_group.h"

enum {
    SMALLEST_GROUP = 32,
};

static const char *const KEYWORDS[] = {
    [REQUISITE_USE] = "use",
    [REQUISITE_REQUIRE] = "require",
    [REQUISITE_REQUIRE_ANY] = "require_any",
    [REQUISITE_WATCH] = "watch",
    [REQUISITE_WATCH_ANY] = "watch_any",
    [REQUISITE_ONCHANGES] = "onchanges",
    [REQUISITE_ONCHANGES_ANY] = "onchanges_any",
    [REQUISITE_ONFAIL] = "onfail",
    [REQUISITE_ONFAIL_ANY] = "onfail_any",
    [REQUISITE_ONFAIL_ALL] = "onfail_all",
    [REQUISITE_PREREQ] = "prereq",
    [REQUISITE_LISTEN] = "listen",
};

struct resolver {
    struct session *session;
    struct chunks chunks; /* those that run, and then those that are excluded */
    size_t running_count;
    struct chunk_index *index;
    struct shared_requisite *shared_list;
};

/* The part that written requisites share if they have one keyword, and one item that names many states. */
struct shared_requisite {
    struct shared_requisite *next;
    const char *keyword;
    const struct value *found;    /* by that item */
    struct value *named;          /* {position: None}; NULL until a second statement has it */
    struct requisite_group group; /* those states; for an _in form, the writers */
    bool exists;
};

/* One requisite, as a state has written it. */
struct written_requisite {
    struct chunk *writer;
    size_t position; /* of the writer */
    enum requisite_kind kind;
    const char *keyword;
    bool is_inverse; /* an _in form */
};

bool requisite_is_keyword(struct bytes key)
{
    if (bytes_ends_with(key, BYTES("_in")))
        key.len -= strlen("_in");
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
        if (bytes_is(key, KEYWORDS[i]))
            return true;
    }
    return false;
}

const char *requisite_keyword(enum requisite_kind kind)
{
    return KEYWORDS[kind < COUNT_OF(KEYWORDS) ? kind : REQUISITE_REQUIRE];
}

bool requisite_comes_first(const struct requisite *requisite)
{
    return requisite->kind != REQUISITE_PREREQ && requisite->kind != REQUISITE_LISTEN;
}

/* The name that an SLS file's states bear, or NULL if it was not rendered. */
static const struct value *rendered_as(const struct session *session, struct bytes sls)
{
    for (size_t i = 0; i < session->rendered->count; i++) {
        if (map_get_bytes(session->rendered->entries[i].value, sls))
            return map_get_bytes(session->rendered->entries[i].value, sls);
    }
    return NULL;
}

static bool is_own_sls(const struct chunk *chunk, struct bytes pattern)
{
    return glob_matches(pattern, bytes_of(chunk->sls)) || bytes_is(pattern, chunk->sls);
}

static struct reference reference_in(const struct session *session, const struct value *item)
{
    struct arena *arena = session->arena;

    if (item->type != VALUE_MAP)
        return (struct reference){"id", bytes_of(value_str(arena, item))};

    struct bytes module;
    struct bytes function;

    bytes_cut(bytes_of(value_str(arena, item->entries[0].key)), BYTES("."), &module, &function);

    struct reference reference = {arena_copy(arena, module),
                                  bytes_of(value_str(arena, item->entries[0].value))};

    if (reference_is_sls(reference) && rendered_as(session, reference.pattern))
        reference.pattern = rendered_as(session, reference.pattern)->text;
    return reference;
}

static void inherit_arguments(struct chunk *inheritor, const struct chunk *model)
{
    for (size_t i = 0; i < model->low->count; i++) {
        struct entry argument = model->low->entries[i];
        struct bytes key = value_content(argument.key);

        if (!map_find(inheritor->low, argument.key) && !requisite_is_keyword(key) &&
            !bytes_starts_with(key, BYTES("__")))
            map_put(inheritor->low, argument.key, argument.value);
    }
}

static void push_requisite(struct arena *arena, struct requisite **requisites, enum requisite_kind kind,
                           struct chunk *needed)
{
    struct requisite *requisite = arena_alloc(arena, sizeof *requisite);

    *requisite = (struct requisite){kind, needed, *requisites};
    *requisites = requisite;
}

static void push_group(struct arena *arena, struct chunk *dependent, enum requisite_kind kind,
                       struct requisite_group *group)
{
    push_requisite(arena, &dependent->requisites, kind, NULL);
    dependent->requisites->group = group;
}

static void relate(struct arena *arena, struct chunk *dependent, enum requisite_kind kind,
                   struct chunk *needed)
{
    if (kind == REQUISITE_USE)
        inherit_arguments(dependent, needed);
    else
        push_requisite(arena, &dependent->requisites, kind, needed);
    if (kind == REQUISITE_PREREQ) {
        push_requisite(arena, &needed->requisites, REQUISITE_PREREQUIRED, dependent);
        map_set(dependent->low, "__prerequiring__", value_bool(true));
        map_set(needed->low, "__prereq__", value_bool(true));
    }
}

static bool is_disabled(const struct session *session, const char *keyword)
{
    const struct value *disabled = session->host.config->disabled_requisites;

    return disabled->count && list_contains(disabled, value_text(session->arena, keyword));
}

/*
 * Which of these stop a run, and which are passed over, is as in Salt, since working trees have the latter.
 */
static void report_absence(struct session *session, const struct written_requisite *statement,
                           struct reference reference)
{
    const struct chunk *writer = statement->writer;
    bool is_bare = strcmp(reference.module, "id") == 0;

    if (is_disabled(session, KEYWORDS[statement->kind]) ||
        (reference_is_sls(reference) &&
         (glob_has_wildcards(reference.pattern) || rendered_as(session, reference.pattern))))
        return;
    if (statement->kind == REQUISITE_LISTEN && !is_bare) {
        struct value *broken = value_map(session->arena);

        map_set_text(broken, "module", reference.module);
        map_set(broken, "name", value_string(session->arena, reference.pattern));
        map_set(broken, "is_inverse", value_bool(statement->is_inverse));
        list_append(writer->broken_listens, broken);
    } else if (statement->kind == REQUISITE_USE ||
               ((statement->is_inverse || statement->kind == REQUISITE_LISTEN) &&
                (is_bare || reference_is_sls(reference)))) {
        log_warning("The %s of the state %s in SLS %s names %s, which is not in this run", statement->keyword,
                    writer->shown_id, writer->sls, reference.pattern.data);
    } else {
        session_error(
            session, "Referenced state does not exist for requisite [%s: (%s: %s)] in state [%s] in SLS [%s]",
            statement->keyword, reference.module, reference.pattern.data, writer->shown_id, writer->sls);
    }
}

/* Whether the item reaches the chunk at `position`. One that is excluded may still count as existing. */
static bool reaches(const struct resolver *resolver, const struct written_requisite *statement,
                    struct reference reference, size_t position, bool *exists)
{
    bool is_excluded = position >= resolver->running_count;

    /* An _in form reaches the states of the file itself, and not those that it includes. */
    if (statement->is_inverse && reference_is_sls(reference) &&
        !is_own_sls(resolver->chunks.items[position], reference.pattern))
        return false;
    *exists |= !is_excluded || statement->is_inverse || statement->kind == REQUISITE_USE;
    return !is_excluded || (!statement->is_inverse && statement->kind == REQUISITE_USE);
}

/* Returns whether any of them exists. */
static bool relate_each(const struct resolver *resolver, const struct written_requisite *statement,
                        struct reference reference, const struct value *found)
{
    struct arena *arena = resolver->session->arena;
    bool exists = false;

    for (size_t i = 0; i < found->count; i++) {
        size_t position = (size_t)found->items[i]->integer;
        struct chunk *named = resolver->chunks.items[position];

        if (!reaches(resolver, statement, reference, position, &exists) ||
            (named == statement->writer && glob_has_wildcards(reference.pattern)))
            continue;
        if (statement->is_inverse)
            relate(arena, named, statement->kind, statement->writer);
        else
            relate(arena, statement->writer, statement->kind, named);
    }
    return exists;
}

static void start_shared(const struct resolver *resolver, const struct written_requisite *statement,
                         struct reference reference, struct shared_requisite *shared)
{
    struct arena *arena = resolver->session->arena;
    const struct value *found = shared->found;

    shared->named = value_map(arena);
    for (size_t i = 0; i < found->count; i++) {
        size_t position = (size_t)found->items[i]->integer;
        struct chunk *named = resolver->chunks.items[position];

        if (!reaches(resolver, statement, reference, position, &shared->exists))
            continue;
        map_put(shared->named, found->items[i], value_null());
        if (statement->is_inverse)
            push_group(arena, named, statement->kind, &shared->group);
        else
            push_requisite(arena, &shared->group.members, statement->kind, named);
    }
}

/* NULL if the written requisite is better off without a group, as the first to have that item is. */
static struct shared_requisite *shared_for(struct resolver *resolver,
                                           const struct written_requisite *statement,
                                           struct reference reference, const struct value *found)
{
    struct arena *arena = resolver->session->arena;

    if (found->count < SMALLEST_GROUP || statement->kind < REQUISITE_REQUIRE ||
        statement->kind > REQUISITE_ONCHANGES_ANY)
        return NULL;

    struct shared_requisite *shared = resolver->shared_list;

    while (shared && (shared->found != found || strcmp(shared->keyword, statement->keyword) != 0))
        shared = shared->next;
    if (!shared) {
        shared = arena_alloc(arena, sizeof *shared);
        *shared = (struct shared_requisite){resolver->shared_list, statement->keyword, found};
        resolver->shared_list = shared;
        return NULL;
    }
    if (!shared->named)
        start_shared(resolver, statement, reference, shared);
    return map_find(shared->named, value_int(arena, (int64_t)statement->position)) ? NULL : shared;
}

static void follow_item(struct resolver *resolver, const struct written_requisite *statement,
                        const struct value *item)
{
    struct session *session = resolver->session;
    struct reference reference = reference_in(session, item);
    const struct value *found = chunk_index_find(resolver->index, reference);
    struct shared_requisite *shared = shared_for(resolver, statement, reference, found);

    if (shared && statement->is_inverse)
        push_requisite(session->arena, &shared->group.members, statement->kind, statement->writer);
    else if (shared && shared->group.members)
        push_group(session->arena, statement->writer, statement->kind, &shared->group);
    if (!(shared ? shared->exists : relate_each(resolver, statement, reference, found)))
        report_absence(session, statement, reference);
}

/*
 * A list; or, for `use` and the _in forms, also {module: name}, a lone name, or nothing. NULL for the rest.
 */
static const struct value *items_of(struct arena *arena, const struct written_requisite *statement,
                                    const struct value *written)
{
    if (written->type == VALUE_LIST)
        return written;
    if (!statement->is_inverse && statement->kind != REQUISITE_USE)
        return NULL;

    struct value *items = value_list(arena);

    for (size_t i = 0; written->type == VALUE_MAP && i < written->count; i++) {
        list_append(items, value_map(arena));
        map_put(items->items[i], written->entries[i].key, written->entries[i].value);
    }
    if (value_is_string(written))
        list_append(items, written);
    return items;
}

const struct value *requisite_name_in(const struct value *item)
{
    return item->type == VALUE_MAP && item->count ? item->entries[0].value : item;
}

static void follow(struct resolver *resolver, struct written_requisite statement)
{
    struct session *session = resolver->session;
    const struct value *written = map_get(statement.writer->low, statement.keyword);
    const struct value *items = written ? items_of(session->arena, &statement, written) : NULL;

    if (written && !items)
        session_error(session, "The %s statement in state '%s' in SLS '%s' needs to be formed as a list",
                      statement.keyword, statement.writer->shown_id, statement.writer->sls);
    for (size_t i = 0; items && i < items->count; i++) {
        const struct value *item = items->items[i];
        const struct value *name = requisite_name_in(item);
        bool has_several = item->type == VALUE_MAP && item->count > 1;

        /* What a template leaves of an item when it has no name to put there. */
        if (value_is_none(name))
            continue;
        if (name->type == VALUE_LIST || name->type == VALUE_MAP || (has_several && !statement.is_inverse)) {
            session_error(session,
                          "Illegal requisite %s in the %s of state '%s' in SLS '%s': an item names one state",
                          value_str(session->arena, item), statement.keyword, statement.writer->shown_id,
                          statement.writer->sls);
            continue;
        }
        if (has_several) /* as in Salt */
            log_warning("In the %s of the state %s in SLS %s, only the first key of %s counts",
                        statement.keyword, statement.writer->shown_id, statement.writer->sls,
                        value_str(session->arena, item));
        follow_item(resolver, &statement, item);
    }
}

bool requisite_is_misspelt_require(const char *keyword)
{
    return strcmp(keyword, "requires") == 0 || strcmp(keyword, "required") == 0;
}

static const struct value *misspelt_items(const struct value *low)
{
    for (size_t i = 0; i < low->count; i++) {
        if (requisite_is_misspelt_require(value_content(low->entries[i].key).data))
            return low->entries[i].value;
    }
    return NULL;
}

/* These order nothing and may name what is not there, since trees that have them run in Salt. */
static struct requisite *requisites_of_dropped(const struct resolver *resolver, const struct chunk *chunk,
                                               const struct value *items)
{
    struct arena *arena = resolver->session->arena;
    struct requisite *requisites = NULL;

    for (size_t i = 0; value_is(items, VALUE_LIST) && i < items->count; i++) {
        const struct value *found =
            value_truthy(items->items[i])
                ? chunk_index_find(resolver->index, reference_in(resolver->session, items->items[i]))
                : NULL;

        for (size_t j = 0; found && j < found->count; j++) {
            size_t position = (size_t)found->items[j]->integer;
            struct requisite *requisite = arena_alloc(arena, sizeof *requisite);

            *requisite = (struct requisite){REQUISITE_REQUIRE, resolver->chunks.items[position], requisites};
            if (position < resolver->running_count && strcmp(requisite->chunk->id, chunk->id) != 0)
                requisites = requisite;
        }
    }
    return requisites;
}

const struct chunk *requisite_failed_replaced(const struct chunk *chunk)
{
    for (const struct requisite *requisite = chunk->replaced_requisites; requisite;
         requisite = requisite->next) {
        if (requisite->chunk->has_failed)
            return requisite->chunk;
    }
    return NULL;
}

const struct chunk *requisite_unmet_misspelt(const struct chunk *chunk)
{
    for (const struct requisite *requisite = chunk->misspelt_requisites; requisite;
         requisite = requisite->next) {
        if (!requisite->chunk->result || requisite->chunk->has_failed)
            return requisite->chunk;
    }
    return NULL;
}

/* After demote_watch, since a watch that only requires goes with `require`. */
static void drop_disabled(const struct session *session, struct chunk *chunk)
{
    for (struct requisite **requisite = &chunk->requisites; *requisite;) {
        if (is_disabled(session, KEYWORDS[(*requisite)->kind == REQUISITE_PREREQUIRED ? REQUISITE_PREREQ
                                                                                      : (*requisite)->kind]))
            *requisite = (*requisite)->next;
        else
            requisite = &(*requisite)->next;
    }
}

static void add_order_only(struct arena *arena, struct chunk *chunk)
{
    for (const struct requisite *prereq = chunk->requisites; prereq; prereq = prereq->next) {
        if (prereq->kind != REQUISITE_PREREQ)
            continue;
        for (const struct requisite *requisite = prereq->chunk->requisites; requisite;
             requisite = requisite->next) {
            if (!requisite_comes_first(requisite) || requisite->kind == REQUISITE_PREREQUIRED)
                continue;
            for (const struct requisite *each = requisite->group ? requisite->group->members : requisite;
                 each; each = requisite->group ? each->next : NULL) {
                if (each->chunk != chunk)
                    push_requisite(arena, &chunk->requisites, REQUISITE_ORDER_ONLY, each->chunk);
            }
        }
    }
}

/* For a module that cannot react, to watch is to require. One that an earlier state brings may yet react. */
static void demote_watch(struct session *session, struct chunk *chunk, enum requisite_kind watch,
                         enum requisite_kind require)
{
    struct arena *arena = session->arena;
    bool watches = value_is(map_get(chunk->low, KEYWORDS[watch]), VALUE_LIST);

    for (const struct requisite *requisite = chunk->requisites; requisite; requisite = requisite->next)
        watches |= requisite->kind == watch;
    if (!watches || !registry_has_module(session->states, &session->host, chunk->module) ||
        registry_find(session->states, &session->host, arena_printf(arena, "%s.mod_watch", chunk->module)))
        return;
    for (struct requisite *requisite = chunk->requisites; requisite; requisite = requisite->next) {
        if (requisite->kind == watch)
            requisite->kind = require;
    }

    const struct value *required = map_get(chunk->low, KEYWORDS[require]);
    const struct value *watched = map_remove(chunk->low, KEYWORDS[watch]);

    if (value_is(watched, VALUE_LIST)) {
        struct value *both = value_is(required, VALUE_LIST) ? value_copy(arena, required) : value_list(arena);

        list_extend(both, watched);
        map_set(chunk->low, KEYWORDS[require], both);
    }
}

static struct chunks with_excluded(struct session *session, struct chunks chunks)
{
    struct chunks excluded = chunks_from_high(session, session->excluded);
    struct chunks all = {arena_array(session->arena, chunks.count + excluded.count, sizeof *all.items)};

    for (size_t i = 0; i < chunks.count + excluded.count; i++)
        all.items[all.count++] = i < chunks.count ? chunks.items[i] : excluded.items[i - chunks.count];
    return all;
}

void requisites_resolve(struct session *session, struct chunks chunks, bool only_own)
{
    struct chunks all = with_excluded(session, chunks);
    struct resolver resolver = {session, all, chunks.count, chunk_index_new(session->arena, all)};

    for (enum requisite_kind kind = 0; kind < COUNT_OF(KEYWORDS); kind++) {
        const char *inverse = arena_printf(session->arena, "%s_in", KEYWORDS[kind]);
        bool follows_own = kind == REQUISITE_USE ? !only_own && !is_disabled(session, KEYWORDS[kind])
                                                 : !only_own || kind != REQUISITE_LISTEN;
        bool follows_inverse = !only_own && !is_disabled(session, inverse);

        for (size_t i = 0; i < chunks.count; i++) {
            if (follows_own)
                follow(&resolver, (struct written_requisite){chunks.items[i], i, kind, KEYWORDS[kind]});
            if (follows_inverse)
                follow(&resolver, (struct written_requisite){chunks.items[i], i, kind, inverse, true});
        }
    }
    for (size_t i = 0; i < chunks.count; i++) {
        demote_watch(session, chunks.items[i], REQUISITE_WATCH, REQUISITE_REQUIRE);
        demote_watch(session, chunks.items[i], REQUISITE_WATCH_ANY, REQUISITE_REQUIRE_ANY);
        drop_disabled(session, chunks.items[i]);
        chunks.items[i]->misspelt_requisites =
            requisites_of_dropped(&resolver, chunks.items[i], misspelt_items(chunks.items[i]->low));
        chunks.items[i]->replaced_requisites =
            requisites_of_dropped(&resolver, chunks.items[i], chunks.items[i]->replaced);
    }
    for (size_t i = 0; i < chunks.count; i++)
        add_order_only(session->arena, chunks.items[i]);
}
