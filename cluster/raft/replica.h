/*
 * One member's copy of the replicated state, kept by libraft. Nothing in this directory reads a clock or
 * touches a socket or a file itself, so the simulation runs the very same code.
 */
#pragma once

#include "cluster/raft/journal.h"
#include "cluster/raft/kv.h"
#include "cluster/raft/message.h"

/* In milliseconds. A follower stands for election after one to two timeouts of silence. */
enum {
    ELECTION_TIMEOUT = 280,
    HEARTBEAT_INTERVAL = 50,
};

enum {
    USUAL_SNAPSHOT_AFTER = 8192,
    USUAL_FULL_MESSAGE = 1 << 20,
};

struct replica_host {
    /* False if there is no link to that member. */
    bool (*send)(void *owner, const char *name, const struct value *message);
    /* Whether so much waits to be sent to that member that a heartbeat would be late behind more. */
    bool (*is_congested)(void *owner, const char *name);
    /* The replicated state or the membership has changed. Called before any proposal is told so. */
    void (*changed)(void *owner);
    void *owner;
};

/* This replica's state for another server, beside libraft's. */
struct contact {
    LIST_ENTRY(contact) link;
    raft_id id;
    uint64_t roll_answered;
    raft_index told_committed;
    struct raft_message install; /* for the snapshot that is being sent to it; without a type if none is */
    size_t snapshot_sent;        /* bytes */
};

/* The leader's snapshot, from its first part until libraft is told of it. */
struct incoming_snapshot {
    raft_term term;
    raft_index index;
    struct buffer saved;
    struct kv kv; /* the rows in the first `loaded` bytes of that */
    size_t loaded;

    char *sender; /* NULL until it is whole */
    struct raft_message install;
    struct buffer configuration;
};

struct replica {
    struct raft raft;
    struct replica_host host;
    struct journal *journal;
    raft_time now;         /* the owner advances it */
    size_t snapshot_after; /* this many entries; the owner may change it */
    size_t full_message;   /* entries and snapshots go in messages of about this many bytes */

    struct kv kv;
    raft_index applied;
    raft_index announced;
    struct raft_configuration members; /* as of `applied` */
    raft_index members_index;

    struct incoming_snapshot incoming;
    raft_time leader_heard_at;
    LIST_HEAD(, contact) contacts;
    TAILQ_HEAD(proposals, proposal) proposals;
    uint64_t proposer; /* with `proposed`, it makes each proposal's id */
    uint64_t proposed;
    uint64_t roll;
    raft_time roll_called_at;

    /* After a failure it does nothing more. With the code EBADMSG, its journal is not to be trusted. */
    bool failed;
    struct error failure;
};

/* The same on every founder. */
raft_id replica_founder_id(const char *name);
/* Gives an empty journal the first entry, which makes voters of `names`, a sorted list. */
bool replica_found(struct journal *journal, const struct value *names, struct error *err);

/* Takes the journal. `seed` must differ from one start to the next. */
NEVER_NULL struct replica *replica_new(const char *name, struct journal *journal,
                                       const struct replica_host *host, uint64_t seed, raft_time now);
/* The replica's proposals fail. Takes NULL. */
void replica_free(struct replica *replica);

void replica_receive(struct replica *replica, const char *sender, const struct value *value);
/* Does all that is due, and returns when to call it next. Call it also after anything else that is here. */
raft_time replica_run(struct replica *replica);

/* NULL if it knows of none. */
const struct raft_server *replica_leader(const struct replica *replica);
const struct raft_server *server_named(const struct raft_configuration *servers, const char *name);

/*
 * Whether it leads, has applied all that earlier leaders committed, and has no change of members under way.
 */
bool replica_may_reconfigure(const struct replica *replica);
/* These are for such a leader. The role RAFT_SPARE removes the server. */
void replica_assign(struct replica *replica, raft_id id, const char *name, int role);
void replica_hand_over(struct replica *replica, raft_id successor);

/* For the other files in this directory. */
bool replica_send(struct replica *replica, const char *name, struct message *message);
/* As the leader, appends each of a list of strings. */
void replica_submit(struct replica *replica, enum raft_entry_type type, const struct value *contents);
NEVER_NULL struct contact *replica_contact(struct replica *replica, raft_id id);
