#include "cluster/raft/kv.h"

#include <stdlib.h>

#include "common/format/msgpack.h"

/*
 * A read is [table, key or None, version], a write [table, key, packed], a saved row a write and a version.
 */
enum {
    AT_TABLE,
    AT_KEY,
    AT_CONTENT,
    AT_SAVED_VERSION,
};

static int compare_rows(const struct row *left, const struct row *right)
{
    int order = strcmp(left->table, right->table);

    return order ? order : strcmp(left->key, right->key);
}

RB_GENERATE_INTERNAL(row_tree, row, node, compare_rows, UNUSED static)

static struct row_tree *tree_of(const struct kv *kv)
{
    return (struct row_tree *)&kv->rows;
}

void kv_init(struct kv *kv)
{
    RB_INIT(&kv->rows);
    TAILQ_INIT(&kv->history);
}

void kv_release(struct kv *kv)
{
    struct row *row;
    struct row *next;

    TAILQ_FOREACH_SAFE(row, &kv->history, by_version, next) {
        free((char *)row->table);
        free((char *)row->key);
        buffer_free(&row->packed);
        free(row);
    }
    kv_init(kv);
}

const struct row *kv_find(const struct kv *kv, const char *table, const char *key)
{
    struct row wanted = {.table = table, .key = key};

    return RB_FIND(row_tree, tree_of(kv), &wanted);
}

struct value *row_value(struct arena *arena, const struct row *row)
{
    struct error unreadable;

    return row && row->packed.len ? msgpack_unpack(arena, buffer_bytes(&row->packed), &unreadable) : NULL;
}

struct value *kv_get(struct arena *arena, const struct kv *kv, const char *table, const char *key)
{
    return row_value(arena, kv_find(kv, table, key));
}

/* With NULL, the table's first. */
static struct row *next_in_table(const struct kv *kv, const char *table, struct row *row)
{
    struct row start = {.table = table, .key = ""};

    row = row ? RB_NEXT(row_tree, tree_of(kv), row) : RB_NFIND(row_tree, tree_of(kv), &start);
    return row && strcmp(row->table, table) == 0 ? row : NULL;
}

struct value *kv_table(struct arena *arena, const struct kv *kv, const char *table)
{
    struct value *rows = value_map(arena);

    for (struct row *row = next_in_table(kv, table, NULL); row; row = next_in_table(kv, table, row)) {
        const struct value *value = row_value(arena, row);

        if (value)
            map_set(rows, row->key, value);
    }
    return rows;
}

uint64_t kv_table_version(const struct kv *kv, const char *table)
{
    uint64_t latest = 0;

    for (struct row *row = next_in_table(kv, table, NULL); row; row = next_in_table(kv, table, row))
        latest = row->version > latest ? row->version : latest;
    return latest;
}

const struct row *kv_since(const struct kv *kv, uint64_t version)
{
    const struct row *first = NULL;

    for (const struct row *row = TAILQ_LAST(&kv->history, row_list); row && row->version > version;
         row = TAILQ_PREV(row, row_list, by_version))
        first = row;
    return first;
}

static struct value *triple(struct arena *arena, const char *table, const char *key,
                            const struct value *content)
{
    struct value *list = value_list(arena);

    list_append_text(list, table);
    list_append(list, key ? value_text(arena, key) : value_null());
    list_append(list, content);
    return list;
}

static bool is_write(const struct value *write)
{
    return value_is(write, VALUE_LIST) && write->count > AT_CONTENT &&
           value_cstring(write->items[AT_TABLE]) && value_cstring(write->items[AT_KEY]);
}

static void perform(struct kv *kv, const struct value *write, uint64_t version)
{
    const char *table = value_cstring(write->items[AT_TABLE]);
    const char *key = value_cstring(write->items[AT_KEY]);
    struct row *row = (struct row *)kv_find(kv, table, key);
    struct bytes packed = value_content(write->items[AT_CONTENT]);

    if (row) {
        TAILQ_REMOVE(&kv->history, row, by_version);
        buffer_free(&row->packed);
    } else {
        row = xmalloc(sizeof *row);
        *row = (struct row){.table = xstrdup(table), .key = xstrdup(key)};
        RB_INSERT(row_tree, &kv->rows, row);
    }
    if (packed.len)
        buffer_add(&row->packed, packed);
    row->version = version;
    TAILQ_INSERT_TAIL(&kv->history, row, by_version);
}

void kv_save(const struct kv *kv, struct buffer *out)
{
    struct arena *arena = arena_new();
    const struct row *row;

    TAILQ_FOREACH(row, &kv->history, by_version) {
        struct value *saved =
            triple(arena, row->table, row->key, value_bytes(arena, buffer_bytes(&row->packed)));

        list_append(saved, value_int(arena, (int64_t)row->version));
        msgpack_write(out, saved);
        arena_reset(arena);
    }
    arena_free(arena);
}

static bool is_no_row(struct error *err)
{
    return error_set(err, "a snapshot holds something that is no row");
}

bool kv_load_more(struct kv *kv, struct bytes *saved, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = true;

    while (ok && saved->len) {
        struct msgpack_scan scan = {0};
        enum scan_result scanned = msgpack_scan(&scan, *saved, MSGPACK_MAX_MESSAGE);

        if (scanned == SCAN_PARTIAL)
            break;

        const struct value *row =
            scanned == SCAN_WHOLE ? msgpack_unpack(arena, bytes_slice(*saved, 0, scan.offset), err) : NULL;

        ok = is_write(row) && row->count > AT_SAVED_VERSION;
        if (ok)
            perform(kv, row, (uint64_t)value_whole(row->items[AT_SAVED_VERSION], 0));
        *saved = bytes_from(*saved, scan.offset);
        arena_reset(arena);
    }
    arena_free(arena);
    return ok || is_no_row(err);
}

bool kv_load(struct kv *kv, struct bytes saved, struct error *err)
{
    kv_release(kv);
    return kv_load_more(kv, &saved, err) && (!saved.len || is_no_row(err));
}

void kv_move(struct kv *to, struct kv *from)
{
    kv_release(to);
    to->rows = from->rows;
    TAILQ_CONCAT(&to->history, &from->history, by_version);
    kv_init(from);
}

struct transaction transaction_begin(struct arena *arena, const struct kv *kv)
{
    return (struct transaction){arena, kv, value_list(arena), value_list(arena)};
}

static uint64_t version_of(const struct kv *kv, const char *table, const char *key)
{
    if (!key)
        return kv_table_version(kv, table);

    const struct row *row = kv_find(kv, table, key);

    return row ? row->version : 0;
}

static void note_read(struct transaction *transaction, const char *table, const char *key)
{
    struct arena *arena = transaction->arena;
    int64_t version = (int64_t)version_of(transaction->kv, table, key);

    list_append(transaction->reads, triple(arena, table, key, value_int(arena, version)));
}

struct value *transaction_get(struct transaction *transaction, const char *table, const char *key)
{
    struct value *found = kv_get(transaction->arena, transaction->kv, table, key);

    note_read(transaction, table, key);
    return found;
}

struct value *transaction_table(struct transaction *transaction, const char *table)
{
    note_read(transaction, table, NULL);
    return kv_table(transaction->arena, transaction->kv, table);
}

void transaction_set(struct transaction *transaction, const char *table, const char *key,
                     const struct value *value)
{
    struct arena *arena = transaction->arena;

    list_append(
        transaction->writes,
        triple(arena, table, key, value ? value_bytes(arena, msgpack_pack(arena, value)) : value_null()));
}

void transaction_pack(const struct transaction *transaction, struct buffer *out)
{
    msgpack_write_map_header(out, 2);
    msgpack_write_text(out, "reads");
    msgpack_write(out, transaction->reads);
    msgpack_write_text(out, "writes");
    msgpack_write(out, transaction->writes);
}

static bool still_holds(const struct kv *kv, const struct value *read)
{
    if (!value_is(read, VALUE_LIST) || read->count <= AT_CONTENT || !value_cstring(read->items[AT_TABLE]))
        return false;

    uint64_t version =
        version_of(kv, value_cstring(read->items[AT_TABLE]), value_cstring(read->items[AT_KEY]));

    return (double)version == value_number(read->items[AT_CONTENT], -1);
}

bool kv_apply(struct kv *kv, struct bytes transaction, uint64_t index)
{
    struct arena *arena = arena_new();
    struct error unreadable;
    const struct value *parts = msgpack_unpack(arena, transaction, &unreadable);
    const struct value *reads = map_get(parts, "reads");
    const struct value *writes = map_get(parts, "writes");
    bool holds = value_is(reads, VALUE_LIST) && value_is(writes, VALUE_LIST);

    for (size_t i = 0; holds && i < reads->count; i++)
        holds = still_holds(kv, reads->items[i]);
    for (size_t i = 0; holds && i < writes->count; i++)
        holds = is_write(writes->items[i]);
    for (size_t i = 0; holds && i < writes->count; i++)
        perform(kv, writes->items[i], index);
    arena_free(arena);
    return holds;
}
