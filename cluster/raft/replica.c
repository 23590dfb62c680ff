#include "cluster/raft/replica.h"

#include <errno.h>
#include <stdlib.h>

#include "cluster/raft/proposal.h"
#include "cluster/raft/snapshot.h"
#include "cluster/raft/step.h"

enum {
    MOST_IN_FLIGHT = 512,
    SNAPSHOT_TIMEOUT = 5000,
};

raft_id replica_founder_id(const char *name)
{
    return (raft_digest(name, 0) & INT64_MAX) | 1;
}

static void add_server(struct raft_configuration *servers, raft_id id, const char *name, int role)
{
    if (raft_configuration_add(servers, id, name, role) == RAFT_NOMEM)
        out_of_memory();
}

bool replica_found(struct journal *journal, const struct value *names, struct error *err)
{
    struct raft_configuration founders;

    raft_configuration_init(&founders);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_content(names->items[i]).data;

        add_server(&founders, replica_founder_id(name), name, RAFT_VOTER);
    }

    struct raft_entry entry = {1, RAFT_CHANGE, step_encode(&founders)};

    journal_set_vote(journal, 1, 0);
    journal_put(journal, 1, &entry);
    raft_free(entry.buf.base);
    raft_configuration_close(&founders);
    return journal_sync(journal, err);
}

struct replica *replica_new(const char *name, struct journal *journal, const struct replica_host *host,
                            uint64_t seed, raft_time now)
{
    struct replica *replica = xcalloc(1, sizeof *replica);
    struct raft *raft = &replica->raft;

    replica->host = *host;
    replica->journal = journal;
    replica->now = now;
    replica->snapshot_after = USUAL_SNAPSHOT_AFTER;
    replica->full_message = USUAL_FULL_MESSAGE;
    replica->proposer = seed;
    kv_init(&replica->kv);
    kv_init(&replica->incoming.kv);
    LIST_INIT(&replica->contacts);
    TAILQ_INIT(&replica->proposals);
    if (raft_init(raft, NULL, NULL, journal->id, name) != 0)
        out_of_memory();
    raft_seed(raft, (unsigned)seed);
    raft_set_election_timeout(raft, ELECTION_TIMEOUT);
    raft_set_heartbeat_timeout(raft, HEARTBEAT_INTERVAL);
    raft_set_install_snapshot_timeout(raft, SNAPSHOT_TIMEOUT);
    raft_set_max_inflight_entries(raft, MOST_IN_FLIGHT);
    raft_set_pre_vote(raft, true);
    step_start(replica);
    return replica;
}

static void forget_contacts(struct replica *replica)
{
    struct contact *contact;
    struct contact *next;

    LIST_FOREACH_SAFE(contact, &replica->contacts, link, next)
        free(contact);
    LIST_INIT(&replica->contacts);
}

void replica_free(struct replica *replica)
{
    if (!replica)
        return;
    proposals_abandon(replica);
    forget_contacts(replica);
    raft_close(&replica->raft, NULL);
    raft_configuration_close(&replica->members);
    kv_release(&replica->kv);
    journal_free(replica->journal);
    snapshot_forget_incoming(replica);
    free(replica);
}

struct contact *replica_contact(struct replica *replica, raft_id id)
{
    struct contact *contact;

    LIST_FOREACH(contact, &replica->contacts, link) {
        if (contact->id == id)
            return contact;
    }
    contact = xcalloc(1, sizeof *contact);
    contact->id = id;
    LIST_INSERT_HEAD(&replica->contacts, contact, link);
    return contact;
}

const struct raft_server *server_named(const struct raft_configuration *servers, const char *name)
{
    for (unsigned i = 0; i < servers->n; i++) {
        if (strcmp(servers->servers[i].address, name) == 0)
            return &servers->servers[i];
    }
    return NULL;
}

static bool leads(const struct replica *replica)
{
    return !replica->failed && replica->raft.state == RAFT_LEADER;
}

static bool hears_leader(const struct replica *replica)
{
    return replica->now < replica->leader_heard_at + ELECTION_TIMEOUT - HEARTBEAT_INTERVAL;
}

const struct raft_server *replica_leader(const struct replica *replica)
{
    const struct raft *raft = &replica->raft;

    if (raft->state == RAFT_LEADER)
        return server_named(&raft->configuration, raft->address);
    if (raft->state != RAFT_FOLLOWER || !raft->follower_state.current_leader.address ||
        replica->now > replica->leader_heard_at + 2 * (raft_time)ELECTION_TIMEOUT)
        return NULL;
    return server_named(&raft->configuration, raft->follower_state.current_leader.address);
}

bool replica_send(struct replica *replica, const char *name, struct message *message)
{
    struct arena *arena = arena_new();

    message->from = replica->raft.id;

    bool sent = replica->host.send(replica->host.owner, name, message_to_value(arena, message));

    arena_free(arena);
    return sent;
}

void replica_submit(struct replica *replica, enum raft_entry_type type, const struct value *contents)
{
    struct raft_entry *entries = xcalloc(contents->count, sizeof *entries);
    void *batch = step_copy_for_raft(BYTES(""));

    for (size_t i = 0; i < contents->count; i++) {
        struct bytes content = value_content(contents->items[i]);

        entries[i] = (struct raft_entry){
            raft_current_term(&replica->raft), type, {(char *)content.data, content.len}, batch};
    }
    if (step(replica, (struct raft_event){.type = RAFT_SUBMIT, .submit = {entries, contents->count}}) != 0)
        raft_free(batch);
    free(entries);
}

static void submit_one(struct replica *replica, enum raft_entry_type type, struct bytes content)
{
    struct arena *arena = arena_new();
    struct value *contents = value_list(arena);

    list_append(contents, value_bytes(arena, content));
    replica_submit(replica, type, contents);
    arena_free(arena);
}

bool replica_may_reconfigure(const struct replica *replica)
{
    const struct raft *raft = &replica->raft;

    return leads(replica) && !raft_transferee(raft) && !raft->configuration_uncommitted_index &&
           journal_term_at(replica->journal, replica->applied) == raft_current_term(raft) &&
           replica->members_index == raft->configuration_committed_index;
}

/* The others keep their places, by which libraft finds their progress. */
void replica_assign(struct replica *replica, raft_id id, const char *name, int role)
{
    struct raft_configuration changed;

    raft_configuration_init(&changed);
    for (unsigned i = 0; i < replica->members.n; i++) {
        const struct raft_server *server = &replica->members.servers[i];

        if (server->id != id || role != RAFT_SPARE)
            add_server(&changed, server->id, server->address, server->id == id ? role : server->role);
    }
    if (!server_named(&replica->members, name))
        add_server(&changed, id, name, role);

    struct raft_buffer encoded = step_encode(&changed);

    submit_one(replica, RAFT_CHANGE, (struct bytes){encoded.base, encoded.len});
    raft_free(encoded.base);
    raft_configuration_close(&changed);
}

void replica_hand_over(struct replica *replica, raft_id successor)
{
    step(replica, (struct raft_event){.type = RAFT_TRANSFER, .transfer.server_id = successor});
}

/* A change is only ever made once the one before it is committed, and libraft can undo no more than one. */
static void commit_earlier_change(struct replica *replica, const struct raft_append_entries *append)
{
    raft_index earlier = replica->raft.configuration_uncommitted_index;

    if (earlier && earlier <= append->prev_log_index && append->entries[0].type == RAFT_CHANGE &&
        journal_term_at(replica->journal, append->prev_log_index) == append->prev_log_term)
        step_commit_change(replica, earlier);
}

static void deliver(struct replica *replica, struct raft_message *raft)
{
    step(replica, (struct raft_event){.type = RAFT_RECEIVE, .receive.message = raft});
}

/*
 * What this member's snapshot covers is committed, and so the same as the leader's. libraft would refuse it,
 * or at index 1 append it a second time. Returns how many of `count` entries that is.
 */
static size_t skip_compacted(const struct snapshot *snapshot, struct raft_append_entries *append,
                             size_t count)
{
    if (append->prev_log_index >= snapshot->index)
        return 0;

    raft_index covered = snapshot->index - append->prev_log_index;

    append->prev_log_index = snapshot->index;
    append->prev_log_term = snapshot->term;
    return covered < count ? covered : count;
}

static void receive_entries(struct replica *replica, struct raft_message *raft, const struct value *parts)
{
    struct raft_append_entries *append = &raft->append_entries;
    size_t skipped = skip_compacted(&replica->journal->snapshot, append, parts->count);
    bool ok = true;

    append->n_entries = parts->count - skipped;
    append->entries = xcalloc(append->n_entries + 1, sizeof *append->entries);
    for (size_t i = 0; ok && i < append->n_entries; i++)
        ok = message_part_to_entry(parts->items[skipped + i], &append->entries[i]);
    if (ok && append->n_entries) {
        void *batch = step_copy_for_raft(BYTES(""));

        for (size_t i = 0; i < append->n_entries; i++)
            append->entries[i].batch = batch;
        commit_earlier_change(replica, append);
    }
    if (ok)
        deliver(replica, raft);
    if (append->term == raft_current_term(&replica->raft))
        replica->leader_heard_at = replica->now;
    free(append->entries);
}

/*
 * A follower that lacks what it has acknowledged would make libraft abort. Either the refusal is an old one,
 * or the follower's disk has been put back to an earlier time; it can tell which.
 */
static void receive_result(struct replica *replica, struct raft_message *raft)
{
    const struct raft_append_entries_result *result = &raft->append_entries_result;
    raft_term term = raft_current_term(&replica->raft);
    raft_index match;

    if (result->rejected && result->term == term &&
        raft_match_index(&replica->raft, raft->server_id, &match) == 0 && result->rejected <= match)
        replica_send(replica, raft->server_address,
                     &(struct message){MESSAGE_FORGOTTEN, .to = raft->server_id, .numbers = {term, match}});
    else
        deliver(replica, raft);
}

/*
 * libraft is too slow to give a vote in two ways. A follower stands by its leader until its own, random,
 * timer ends. And a learner never votes, though the candidate may know of a promotion that the learner has
 * missed, and need it for a majority; the candidate counts only its voters anyway.
 */
static void receive_vote_request(struct replica *replica, struct raft_message *raft)
{
    struct raft_server *self =
        (struct raft_server *)server_named(&replica->raft.configuration, replica->raft.address);
    int role = self ? self->role : RAFT_SPARE;

    raft->request_vote.disrupt_leader |= !leads(replica) && !hears_leader(replica);
    if (self)
        self->role = RAFT_VOTER;
    deliver(replica, raft);
    if (self)
        self->role = role;
}

static void receive_reminder(struct replica *replica, const struct message *message)
{
    if (message->numbers[0] != raft_current_term(&replica->raft) ||
        message->numbers[1] <= journal_last(replica->journal))
        return;
    error_format(&replica->failure, "it lacks entries that this member has acknowledged");
    replica->failure.code = EBADMSG;
    replica->failed = true;
}

static void receive_for_raft(struct replica *replica, const char *sender, const struct message *message)
{
    struct raft_message raft;

    if (!message_to_raft(message, &raft))
        return;
    raft.server_address = sender;
    if (raft.type == RAFT_APPEND_ENTRIES)
        receive_entries(replica, &raft, message->parts);
    else if (raft.type == RAFT_INSTALL_SNAPSHOT)
        snapshot_receive_install(replica, &raft, message->parts);
    else if (raft.type == RAFT_APPEND_ENTRIES_RESULT)
        receive_result(replica, &raft);
    else if (raft.type == RAFT_REQUEST_VOTE)
        receive_vote_request(replica, &raft);
    else
        deliver(replica, &raft);
}

void replica_receive(struct replica *replica, const char *sender, const struct value *value)
{
    struct message message;

    /* A message for another id was meant for an earlier life of this member. */
    if (replica->failed || !message_from_value(&message, value) || message.to != replica->raft.id)
        return;
    if (message.kind == MESSAGE_FORGOTTEN)
        receive_reminder(replica, &message);
    else if (message.kind == MESSAGE_SNAPSHOT_PART)
        snapshot_receive_part(replica, &message);
    else if (message.kind >= MESSAGE_ROLL_CALL)
        proposals_receive(replica, sender, &message);
    else
        receive_for_raft(replica, sender, &message);
    step_apply(replica, raft_commit_index(&replica->raft));
}

/* An extra heartbeat, so that a follower need not wait for the next to learn what is committed. */
static void tell_committed(struct replica *replica, const struct raft_server *server)
{
    struct contact *contact = replica_contact(replica, server->id);
    raft_index committed = raft_commit_index(&replica->raft);
    raft_index known = 0;
    struct raft_message heartbeat = {RAFT_APPEND_ENTRIES, server->id, server->address};

    raft_match_index(&replica->raft, server->id, &known);
    known = known < committed ? known : committed;
    if (known <= contact->told_committed || !journal_term_at(replica->journal, known))
        return;
    contact->told_committed = known;
    heartbeat.append_entries = (struct raft_append_entries){0, raft_current_term(&replica->raft), known,
                                                            journal_term_at(replica->journal, known), known};
    step_send_entries(replica, &heartbeat);
}

static void lead(struct replica *replica)
{
    const struct raft *raft = &replica->raft;

    for (unsigned i = 0; i < raft->configuration.n; i++) {
        if (raft->configuration.servers[i].id != raft->id)
            tell_committed(replica, &raft->configuration.servers[i]);
    }
    /* Until an entry of its own term is committed, a change of members would not be safe. */
    if (journal_term_at(replica->journal, journal_last(replica->journal)) != raft_current_term(raft))
        submit_one(replica, RAFT_BARRIER, BYTES(""));
}

raft_time replica_run(struct replica *replica)
{
    if (!replica->failed && replica->now >= raft_timeout(&replica->raft))
        step(replica, (struct raft_event){.type = RAFT_TIMEOUT});
    if (!replica->failed)
        proposals_send(replica);
    if (leads(replica))
        lead(replica);
    if (!replica->failed)
        snapshot_finish_rewrite(replica);
    step_apply(replica, raft_commit_index(&replica->raft));
    if (!replica->failed && replica->announced != replica->applied) {
        replica->announced = replica->applied;
        replica->host.changed(replica->host.owner);
    }
    if (!replica->failed)
        snapshot_start_rewrite(replica);

    bool has_more = !replica->failed && snapshot_send_parts(replica);
    raft_time next = proposals_conclude(replica);

    if (has_more)
        return replica->now;
    return next < raft_timeout(&replica->raft) ? next : raft_timeout(&replica->raft);
}
