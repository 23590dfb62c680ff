#include "highstate/chunk_index.h"

#include "common/pattern/glob.h"
#include "common/pattern/glob_index.h"
#include "common/value/print.h"

struct table {
    struct value *positions; /* {key: the positions of its chunks} */
    struct glob_index *keys;
};

struct chunk_index {
    struct arena *arena;
    struct chunks chunks;
    struct table by_name; /* and by ID */
    struct table by_sls;  /* a file, and each that includes it */
    struct value *found;  /* {module: {pattern: positions}}, of those that took some looking for */
};

bool reference_is_sls(struct reference reference)
{
    return strcmp(reference.module, "sls") == 0;
}

static void add(const struct table *table, const char *key, size_t position)
{
    list_append(list_within(table->positions, key), value_int(table->positions->arena, (int64_t)position));
}

static void add_sls(const struct chunk_index *index, const char *sls, size_t position)
{
    struct bytes name = bytes_of(sls);

    add(&index->by_sls, sls, position);
    if (bytes_ends_with(name, BYTES(".")))
        add(&index->by_sls, arena_copy(index->arena, (struct bytes){sls, name.len - 1}), position);
}

static void add_chunk(const struct chunk_index *index, size_t position)
{
    const struct chunk *chunk = index->chunks.items[position];
    const struct value *includers = map_get(chunk->low, "__sls_included_from__");

    add(&index->by_name, chunk->id, position);
    if (strcmp(chunk->id, chunk->name) != 0)
        add(&index->by_name, chunk->name, position);
    add_sls(index, chunk->sls, position);
    for (size_t i = 0; value_is(includers, VALUE_LIST) && i < includers->count; i++)
        add_sls(index, value_str(index->arena, includers->items[i]), position);
}

struct chunk_index *chunk_index_new(struct arena *arena, struct chunks chunks)
{
    struct chunk_index *index = arena_alloc(arena, sizeof *index);

    *index = (struct chunk_index){arena, chunks, {value_map(arena)}, {value_map(arena)}, value_map(arena)};
    for (size_t i = 0; i < chunks.count; i++)
        add_chunk(index, i);
    index->by_name.keys = glob_index_new(arena, map_keys(arena, index->by_name.positions));
    index->by_sls.keys = glob_index_new(arena, map_keys(arena, index->by_sls.positions));
    return index;
}

static void take_of_module(const struct chunk_index *index, struct value *found,
                           const struct value *positions, struct reference reference)
{
    bool any_module = reference_is_sls(reference) || strcmp(reference.module, "id") == 0;

    for (size_t i = 0; positions && i < positions->count; i++) {
        if (any_module ||
            strcmp(index->chunks.items[positions->items[i]->integer]->module, reference.module) == 0)
            list_append(found, positions->items[i]);
    }
}

const struct value *chunk_index_find(struct chunk_index *index, struct reference reference)
{
    const struct table *table = reference_is_sls(reference) ? &index->by_sls : &index->by_name;
    const struct value *exact = map_get_bytes(table->positions, reference.pattern);
    struct value *found = map_get_bytes(map_get(index->found, reference.module), reference.pattern);

    if (found)
        return found;

    struct arena *scratch = arena_new();
    const struct value *keys = glob_has_wildcards(reference.pattern)
                                   ? glob_index_find(table->keys, scratch, reference.pattern)
                                   : NULL;

    found = value_list(index->arena);
    take_of_module(index, found, exact, reference);
    for (size_t i = 0; keys && i < keys->count; i++) {
        const struct value *positions = map_find(table->positions, keys->items[i]);

        if (positions != exact)
            take_of_module(index, found, positions, reference);
    }
    if (keys || (exact && exact->count > 1))
        map_put(map_within(index->found, reference.module), value_string(index->arena, reference.pattern),
                found);
    arena_free(scratch);
    return found;
}
