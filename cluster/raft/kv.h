/*
 * The replicated state: rows in named tables. Its one command is a transaction, which writes rows if those
 * that it read are unchanged. So a member of an older release applies a newer one's log just the same.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "common/base/error.h"
#include "common/value/value.h"

/* A deleted row stays, without a value, so that a member that was away learns of the deletion. */
struct row {
    RB_ENTRY(row) node;
    TAILQ_ENTRY(row) by_version;
    const char *table;
    const char *key;
    struct buffer packed;
    uint64_t version; /* the log index of its last change */
};

struct kv {
    RB_HEAD(row_tree, row) rows;
    TAILQ_HEAD(row_list, row) history;
};

void kv_init(struct kv *kv);
void kv_release(struct kv *kv);

/* NULL if it was never written. */
const struct row *kv_find(const struct kv *kv, const char *table, const char *key);
/* NULL for a row that is NULL or deleted. */
struct value *row_value(struct arena *arena, const struct row *row);
struct value *kv_get(struct arena *arena, const struct kv *kv, const char *table, const char *key);
/* {key: value}, sorted. */
NEVER_NULL struct value *kv_table(struct arena *arena, const struct kv *kv, const char *table);
/* The log index of the table's latest change, or 0. */
uint64_t kv_table_version(const struct kv *kv, const char *table);
/* The first of the rows that changed after `version`, or NULL. `by_version` leads to the rest. */
const struct row *kv_since(const struct kv *kv, uint64_t version);

void kv_save(const struct kv *kv, struct buffer *out);
bool kv_load(struct kv *kv, struct bytes saved, struct error *err);
/*
 * For a saved replicated state that comes in parts: adds the whole rows that `saved` starts with, and takes
 * them off it.
 */
bool kv_load_more(struct kv *kv, struct bytes *saved, struct error *err);
/* Leaves `from` empty. */
void kv_move(struct kv *to, struct kv *from);

struct transaction {
    struct arena *arena;
    const struct kv *kv;
    struct value *reads;
    struct value *writes;
};

struct transaction transaction_begin(struct arena *arena, const struct kv *kv);
/* These read the replicated state, and do not see the transaction's own writes. */
struct value *transaction_get(struct transaction *transaction, const char *table, const char *key);
NEVER_NULL struct value *transaction_table(struct transaction *transaction, const char *table);
/* NULL deletes. */
void transaction_set(struct transaction *transaction, const char *table, const char *key,
                     const struct value *value);
void transaction_pack(const struct transaction *transaction, struct buffer *out);

/* False, with nothing changed, if something that it read has changed. */
bool kv_apply(struct kv *kv, struct bytes transaction, uint64_t index);
