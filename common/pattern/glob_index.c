/*
 * A text that matches has each three literal bytes of the glob, so only those with the rarest three are
 * tried.
 */
#include "common/pattern/glob_index.h"

#include "common/pattern/glob.h"

enum {
    GRAM = 3,
    BUCKET_BITS = 14,
    /* Making the index costs about as much as trying each text this often. */
    SCANS_BEFORE_INDEXING = 8,
};

struct bucket {
    uint32_t *positions; /* ascending */
    uint32_t count;
};

struct glob_index {
    struct arena *arena;
    const struct value *texts;
    size_t scans;
    struct bucket *buckets; /* or NULL */
};

struct glob_index *glob_index_new(struct arena *arena, const struct value *texts)
{
    struct glob_index *index = arena_alloc(arena, sizeof *index);

    *index = (struct glob_index){arena, texts};
    return index;
}

static struct bucket *bucket_of(const struct glob_index *index, const char *gram)
{
    uint32_t number = 0;

    memcpy(&number, gram, GRAM);
    return &index->buckets[number * UINT32_C(2654435761) >> (32 - BUCKET_BITS)];
}

/* While the buckets have no room, it only counts. */
static void distribute(const struct glob_index *index)
{
    for (uint32_t position = 0; position < index->texts->count; position++) {
        struct bytes text = value_content(index->texts->items[position]);

        for (size_t at = 0; at + GRAM <= text.len; at++) {
            struct bucket *bucket = bucket_of(index, text.data + at);

            if (!bucket->positions)
                bucket->count++;
            else if (!bucket->count || bucket->positions[bucket->count - 1] != position)
                bucket->positions[bucket->count++] = position;
        }
    }
}

static void build(struct glob_index *index)
{
    index->buckets = arena_array(index->arena, 1 << BUCKET_BITS, sizeof *index->buckets);
    distribute(index);
    for (struct bucket *bucket = index->buckets; bucket < index->buckets + (1 << BUCKET_BITS); bucket++) {
        if (bucket->count)
            *bucket = (struct bucket){arena_array(index->arena, bucket->count, sizeof *bucket->positions)};
    }
    distribute(index);
}

/* NULL if it has no three literal bytes in a row. All from the first `[` to the last `]` may be a set. */
static const struct bucket *rarest(const struct glob_index *index, struct bytes pattern)
{
    const char *first_open = memchr(pattern.data, '[', pattern.len);
    const char *last_close = memrchr(pattern.data, ']', pattern.len);
    const struct bucket *best = NULL;
    size_t run = 0;

    for (const char *at = pattern.data; at < pattern.data + pattern.len; at++) {
        bool in_set = first_open && last_close && at >= first_open && at <= last_close;

        run = in_set || *at == '*' || *at == '?' ? 0 : run + 1;

        const struct bucket *bucket = run >= GRAM ? bucket_of(index, at + 1 - GRAM) : NULL;

        if (bucket && (!best || bucket->count < best->count))
            best = bucket;
    }
    return best;
}

struct value *glob_index_find(struct glob_index *index, struct arena *arena, struct bytes pattern)
{
    if (index->scans++ == SCANS_BEFORE_INDEXING)
        build(index);

    const struct bucket *bucket = index->buckets ? rarest(index, pattern) : NULL;
    struct value *found = value_list(arena);

    for (size_t i = 0; i < (bucket ? bucket->count : index->texts->count); i++) {
        const struct value *text = index->texts->items[bucket ? bucket->positions[i] : i];

        if (glob_matches(pattern, value_content(text)))
            list_append(found, text);
    }
    return found;
}
