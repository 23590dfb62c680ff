/* The messages between replicas: libraft's, and a few more. Any may be lost, repeated or late. */
#pragma once

#include <raft.h>

#include "common/value/value.h"

/* Kinds below 64 are libraft's types. */
enum message_kind {
    MESSAGE_ROLL_CALL = 64, /* its number, and what tells this start of the sender from others */
    MESSAGE_PRESENT,        /* the same two */
    MESSAGE_PROPOSAL,       /* the index up to which the sender has seen none of them; parts: the entries */
    MESSAGE_FORGOTTEN,      /* the leader's term, and an index that the receiver had acknowledged in it */
    MESSAGE_SNAPSHOT_PART,  /* the leader's term, the snapshot's index, an offset; parts: those bytes */
};

enum {
    MESSAGE_NUMBERS = 8,
};

struct message {
    uint64_t kind;
    raft_id from;
    raft_id to;
    uint64_t numbers[MESSAGE_NUMBERS];
    const struct value *parts; /* a list, or NULL */
};

NEVER_NULL struct value *message_to_value(struct arena *arena, const struct message *message);
/* Its `parts` are then never NULL. */
bool message_from_value(struct message *message, const struct value *value);

/* These two carry the fixed fields. Entries and snapshots go in `parts`. */
void message_from_raft(struct message *message, const struct raft_message *raft);
bool message_to_raft(const struct message *message, struct raft_message *raft);

NEVER_NULL struct value *message_part_of_entry(struct arena *arena, const struct raft_entry *entry);
/* The entry points into the part. */
bool message_part_to_entry(const struct value *part, struct raft_entry *entry);
