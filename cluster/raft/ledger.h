/*
 * What the members agree on: rows in named tables. Its one command is a transaction, which writes rows if
 * those that it read are unchanged. So a member of an older release applies a newer one's log just the same.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "common/base/error.h"
#include "common/value/value.h"

/* One that is deleted stays, without a value, so that a member that was away learns of the deletion. */
struct row {
    RB_ENTRY(row) node;
    TAILQ_ENTRY(row) by_version;
    const char *table;
    const char *key;
    struct buffer packed;
    uint64_t version; /* the log index of its last change */
};

struct ledger {
    RB_HEAD(row_tree, row) rows;
    TAILQ_HEAD(row_list, row) history;
};

void ledger_init(struct ledger *ledger);
void ledger_release(struct ledger *ledger);

/* NULL if it was never written. */
const struct row *ledger_find(const struct ledger *ledger, const char *table, const char *key);
/* NULL for a row that is NULL or deleted. */
struct value *row_value(struct arena *arena, const struct row *row);
struct value *ledger_get(struct arena *arena, const struct ledger *ledger, const char *table,
                         const char *key);
/* {key: value}, sorted. */
NEVER_NULL struct value *ledger_table(struct arena *arena, const struct ledger *ledger, const char *table);
/* Of its latest change, or 0. */
uint64_t ledger_table_version(const struct ledger *ledger, const char *table);
/* The first of the rows that changed after `version`, or NULL. `by_version` leads to the rest. */
const struct row *ledger_since(const struct ledger *ledger, uint64_t version);

void ledger_save(const struct ledger *ledger, struct buffer *out);
bool ledger_load(struct ledger *ledger, struct bytes saved, struct error *err);
/* For a saved ledger that comes in parts: adds the whole rows that `saved` starts with, and takes them off
 * it. */
bool ledger_load_more(struct ledger *ledger, struct bytes *saved, struct error *err);
/* Leaves `from` empty. */
void ledger_move(struct ledger *to, struct ledger *from);

struct transaction {
    struct arena *arena;
    const struct ledger *ledger;
    struct value *reads;
    struct value *writes;
};

struct transaction transaction_begin(struct arena *arena, const struct ledger *ledger);
/* These read the ledger, and do not see the transaction's own writes. */
struct value *transaction_get(struct transaction *transaction, const char *table, const char *key);
NEVER_NULL struct value *transaction_table(struct transaction *transaction, const char *table);
/* NULL deletes. */
void transaction_set(struct transaction *transaction, const char *table, const char *key,
                     const struct value *value);
void transaction_pack(const struct transaction *transaction, struct buffer *out);

/* False, with nothing changed, if something that it read has changed. */
bool ledger_apply(struct ledger *ledger, struct bytes transaction, uint64_t index);
