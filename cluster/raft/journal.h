/*
 * A member's persistent Raft state (term, vote, log and snapshot), in memory and in one file. docs/cluster.md
 * gives the format.
 */
#pragma once

#include <raft.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

struct journal;

/* The file, behind functions so that the simulation can lose and damage what is written. */
struct disk {
    bool (*write)(void *owner, size_t offset, struct bytes content, struct error *err);
    bool (*sync)(void *owner, struct error *err);
    /* Atomic and durable. */
    bool (*replace)(void *owner, struct bytes content, struct error *err);

    /*
     * Starts to write and sync a second file in the background, with what journal_encode gives at this
     * moment. The owner later calls journal_note_rewritten.
     */
    void (*start_rewrite)(void *owner, const struct journal *journal);
    /* Adds `tail` to that file, and puts it in the first one's place. Atomic and durable. */
    bool (*finish_rewrite)(void *owner, struct bytes tail, struct error *err);
    /* Removes it, written or not. */
    void (*cancel_rewrite)(void *owner);
    void *owner;
};

/* It owns its two buffers. */
struct snapshot {
    raft_index index; /* 0 if there is none */
    raft_term term;
    raft_index configuration_index;
    struct buffer configuration; /* as libraft encodes it */
    struct buffer kv;
};

/* The file that is to take the journal's place. The old one stays valid, and in use, until it does. */
struct rewrite {
    enum {
        REWRITE_NONE,
        REWRITE_RUNNING,
        REWRITE_WRITTEN,
        REWRITE_FAILED,
    } state;
    struct snapshot leaders; /* if it holds the leader's snapshot in place of this log */
    size_t length;           /* once written */
    struct buffer tail;      /* the records that have been synced since it began */
};

struct journal {
    struct disk disk;
    raft_id id;
    raft_term term;
    raft_id vote;
    raft_index applied; /* may be behind after a power cut */
    struct snapshot snapshot;

    raft_index first; /* of `entries`, which in memory alone may begin before the snapshot ends */
    struct raft_entry *entries;
    size_t count;
    size_t capacity;

    struct buffer unwritten;
    size_t length; /* of the file, as far as it is synced */
    struct rewrite rewrite;
};

/* Creates an empty journal, in place of whatever the disk holds. */
struct journal *journal_create(const struct disk *disk, raft_id id, struct error *err);
/*
 * A last write that was torn is dropped. If what had been synced is damaged or missing, err->code is EBADMSG:
 * the member has forgotten promises, and must not take part under its id again.
 */
struct journal *journal_open(const struct disk *disk, struct bytes content, struct error *err);
void journal_free(struct journal *journal);

raft_index journal_last(const struct journal *journal);
/* NULL or 0 if it is not held. */
const struct raft_entry *journal_entry(const struct journal *journal, raft_index index);
raft_term journal_term_at(const struct journal *journal, raft_index index);

/* These two are durable after journal_sync. An entry replaces the one at its index, and all that follow. */
void journal_set_vote(struct journal *journal, raft_term term, raft_id vote);
void journal_put(struct journal *journal, raft_index index, const struct raft_entry *entry);
bool journal_sync(struct journal *journal, struct error *err);

bool journal_set_applied(struct journal *journal, raft_index applied, struct error *err);

/* These two take the snapshot's buffers, and start a rewrite, of which there is one at a time. */

/*
 * For a snapshot of this log, which holds at once. The last `trailing` entries that it covers stay in memory.
 */
void journal_compact(struct journal *journal, struct snapshot snapshot, size_t trailing);
/* For the leader's snapshot, which replaces the whole log only when the rewrite is finished. */
void journal_start_restore(struct journal *journal, struct snapshot snapshot);

/* Encodes the whole journal, for a new file. */
void journal_encode(const struct journal *journal, struct buffer *file);
/* `length` is the file's, or 0 if it could not be written. */
void journal_note_rewritten(struct journal *journal, size_t length);
/* Call it once the rewrite is written. */
bool journal_finish_rewrite(struct journal *journal, struct error *err);
void journal_cancel_rewrite(struct journal *journal);
