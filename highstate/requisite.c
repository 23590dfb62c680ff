#include "highstate/requisite.h"

#include "common/pattern/glob.h"
#include "common/value/print.h"

static const char *const KEYWORDS[] = {
    [NEED_USE] = "use",
    [NEED_REQUIRE] = "require",
    [NEED_REQUIRE_ANY] = "require_any",
    [NEED_WATCH] = "watch",
    [NEED_WATCH_ANY] = "watch_any",
    [NEED_ONCHANGES] = "onchanges",
    [NEED_ONCHANGES_ANY] = "onchanges_any",
    [NEED_ONFAIL] = "onfail",
    [NEED_ONFAIL_ANY] = "onfail_any",
    [NEED_ONFAIL_ALL] = "onfail_all",
    [NEED_PREREQ] = "prereq",
    [NEED_LISTEN] = "listen",
};

struct resolver {
    struct session *session;
    struct chunks chunks;
    struct value *by_name; /* {an ID or a name: the positions of its chunks} */
    struct value *by_sls;  /* the same, for a file and all that it includes */
};

/* One item of a requisite's list. `module` may also be "id" or "sls". */
struct reference {
    const char *module;
    struct bytes pattern;
};

typedef void relation(struct arena *arena, struct chunk *writer, enum need_kind kind, struct chunk *named);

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

bool need_comes_first(const struct need *need)
{
    return need->kind != NEED_PREREQ && need->kind != NEED_LISTEN;
}

static void index_under(struct value *index, const char *key, size_t position)
{
    if (!map_get(index, key))
        map_set(index, key, value_list(index->arena));
    list_append(map_get(index, key), value_int(index->arena, (int64_t)position));
}

static void index_sls(struct resolver *resolver, const char *sls, size_t position)
{
    struct bytes name = bytes_of(sls);

    index_under(resolver->by_sls, sls, position);
    if (bytes_ends_with(name, BYTES(".")))
        index_under(resolver->by_sls, arena_copy(resolver->session->arena, (struct bytes){sls, name.len - 1}),
                    position);
}

static void index_chunk(struct resolver *resolver, size_t position)
{
    const struct chunk *chunk = resolver->chunks.items[position];
    const struct value *includers = map_get(chunk->low, "__sls_included_from__");

    index_under(resolver->by_name, chunk->id, position);
    if (strcmp(chunk->id, chunk->name) != 0)
        index_under(resolver->by_name, chunk->name, position);
    index_sls(resolver, chunk->sls, position);
    for (size_t i = 0; value_is(includers, VALUE_LIST) && i < includers->count; i++)
        index_sls(resolver, value_str(resolver->session->arena, includers->items[i]), position);
}

/* A name such as "[ -f x ]" is itself before it is a glob. A glob never means the state that has it. */
static struct value *look_up(const struct resolver *resolver, const struct chunk *writer,
                             struct reference reference)
{
    bool by_sls = strcmp(reference.module, "sls") == 0;
    bool any_module = by_sls || strcmp(reference.module, "id") == 0;
    const struct value *index = by_sls ? resolver->by_sls : resolver->by_name;
    const struct value *exact = map_get_bytes(index, reference.pattern);
    bool is_glob = glob_has_wildcards(reference.pattern);
    struct value *candidates = value_list(resolver->session->arena);
    struct value *found = value_list(resolver->session->arena);

    if (exact)
        list_extend(candidates, exact);
    for (size_t i = 0; is_glob && i < index->count; i++) {
        if (index->entries[i].value != exact && glob_matches(reference.pattern, index->entries[i].key->text))
            list_extend(candidates, index->entries[i].value);
    }
    for (size_t i = 0; i < candidates->count; i++) {
        const struct chunk *chunk = resolver->chunks.items[candidates->items[i]->integer];

        if ((any_module || strcmp(chunk->module, reference.module) == 0) && !(is_glob && chunk == writer))
            list_append(found, candidates->items[i]);
    }
    return found;
}

/* A glob, or a file that was rendered and holds no states. */
static bool may_be_empty(const struct session *session, struct reference reference)
{
    for (size_t i = 0; strcmp(reference.module, "sls") == 0 && i < session->rendered->count; i++) {
        if (map_get_bytes(session->rendered->entries[i].value, reference.pattern))
            return true;
    }
    return glob_has_wildcards(reference.pattern);
}

static struct reference reference_in(struct arena *arena, const struct value *item)
{
    if (item->type != VALUE_MAP || item->count != 1)
        return (struct reference){"id", bytes_of(value_str(arena, item))};

    struct bytes module;
    struct bytes function;

    bytes_cut(bytes_of(value_str(arena, item->entries[0].key)), BYTES("."), &module, &function);
    return (struct reference){arena_copy(arena, module), bytes_of(value_str(arena, item->entries[0].value))};
}

static void follow(struct resolver *resolver, struct chunk *writer, enum need_kind kind, const char *keyword,
                   relation *relate)
{
    struct session *session = resolver->session;
    const struct value *items = map_get(writer->low, keyword);

    if (items && items->type != VALUE_LIST)
        session_error(session, "The %s statement in state '%s' in SLS '%s' needs to be formed as a list",
                      keyword, writer->id, writer->sls);
    for (size_t i = 0; value_is(items, VALUE_LIST) && i < items->count; i++) {
        struct reference reference = reference_in(session->arena, items->items[i]);
        const struct value *found = look_up(resolver, writer, reference);

        if (!found->count && !may_be_empty(session, reference))
            session_error(
                session,
                "Referenced state does not exist for requisite [%s: (%s: %s)] in state [%s] in SLS [%s]",
                keyword, reference.module, reference.pattern.data, writer->id, writer->sls);
        for (size_t j = 0; j < found->count; j++)
            relate(session->arena, writer, kind, resolver->chunks.items[found->items[j]->integer]);
    }
}

static void inherit_arguments(struct chunk *heir, const struct chunk *model)
{
    for (size_t i = 0; i < model->low->count; i++) {
        struct entry argument = model->low->entries[i];
        struct bytes key = value_content(argument.key);

        if (!map_find(heir->low, argument.key) && !requisite_is_keyword(key) &&
            !bytes_starts_with(key, BYTES("__")))
            map_put(heir->low, argument.key, argument.value);
    }
}

static void push_need(struct arena *arena, struct chunk *needy, enum need_kind kind, struct chunk *needed)
{
    struct need *need = arena_alloc(arena, sizeof *need);

    *need = (struct need){kind, needed, needy->needs};
    needy->needs = need;
}

static void relate_forwards(struct arena *arena, struct chunk *writer, enum need_kind kind,
                            struct chunk *named)
{
    if (kind == NEED_USE)
        inherit_arguments(writer, named);
    else
        push_need(arena, writer, kind, named);
    if (kind == NEED_PREREQ) {
        push_need(arena, named, NEED_PREREQUIRED, writer);
        map_set(writer->low, "__prerequiring__", value_bool(true));
        map_set(named->low, "__prereq__", value_bool(true));
    }
}

static void relate_backwards(struct arena *arena, struct chunk *writer, enum need_kind kind,
                             struct chunk *named)
{
    relate_forwards(arena, named, kind, writer); /* NOLINT(readability-suspicious-call-argument) */
}

static void add_precedents(struct arena *arena, struct chunk *chunk)
{
    for (const struct need *prereq = chunk->needs; prereq; prereq = prereq->next) {
        if (prereq->kind != NEED_PREREQ)
            continue;
        for (const struct need *need = prereq->chunk->needs; need; need = need->next) {
            if (need_comes_first(need) && need->kind != NEED_PREREQUIRED && need->chunk != chunk)
                push_need(arena, chunk, NEED_PRECEDENT, need->chunk);
        }
    }
}

/* For a module that cannot react, to watch is to require. */
static void demote_watch(struct session *session, struct chunk *chunk, enum need_kind watch,
                         enum need_kind require)
{
    struct arena *arena = session->arena;
    bool watches = value_is(map_get(chunk->low, KEYWORDS[watch]), VALUE_LIST);

    for (const struct need *need = chunk->needs; need; need = need->next)
        watches |= need->kind == watch;
    if (!watches ||
        registry_find(session->states, &session->host, arena_printf(arena, "%s.mod_watch", chunk->module)))
        return;
    for (struct need *need = chunk->needs; need; need = need->next) {
        if (need->kind == watch)
            need->kind = require;
    }

    const struct value *required = map_get(chunk->low, KEYWORDS[require]);
    const struct value *watched = map_remove(chunk->low, KEYWORDS[watch]);

    if (value_is(watched, VALUE_LIST)) {
        struct value *both = value_is(required, VALUE_LIST) ? value_copy(arena, required) : value_list(arena);

        list_extend(both, watched);
        map_set(chunk->low, KEYWORDS[require], both);
    }
}

void requisites_resolve(struct session *session, struct chunks chunks, bool only_own)
{
    struct resolver resolver = {session, chunks, value_map(session->arena), value_map(session->arena)};

    for (size_t i = 0; i < chunks.count; i++)
        index_chunk(&resolver, i);
    for (enum need_kind kind = 0; kind < COUNT_OF(KEYWORDS); kind++) {
        const char *inverse = arena_printf(session->arena, "%s_in", KEYWORDS[kind]);

        for (size_t i = 0; i < chunks.count; i++) {
            if (!only_own || (kind != NEED_USE && kind != NEED_LISTEN))
                follow(&resolver, chunks.items[i], kind, KEYWORDS[kind], relate_forwards);
            if (!only_own)
                follow(&resolver, chunks.items[i], kind, inverse, relate_backwards);
        }
    }
    for (size_t i = 0; i < chunks.count; i++) {
        demote_watch(session, chunks.items[i], NEED_WATCH, NEED_REQUIRE);
        demote_watch(session, chunks.items[i], NEED_WATCH_ANY, NEED_REQUIRE_ANY);
        add_precedents(session->arena, chunks.items[i]);
    }
}
