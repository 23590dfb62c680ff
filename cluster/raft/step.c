#include "cluster/raft/step.h"

#include <errno.h>

#include "cluster/raft/proposal.h"
#include "cluster/raft/snapshot.h"

enum {
    /* A follower that is behind by fewer entries than this is spared a snapshot. */
    MOST_TRAILING = 1024,
};

static struct bytes content_of(struct raft_buffer buffer)
{
    return (struct bytes){buffer.base, buffer.len};
}

void *step_copy_for_raft(struct bytes content)
{
    void *copy = raft_malloc(content.len + 1);

    if (!copy)
        out_of_memory();
    return memcpy(copy, content.data, content.len);
}

struct raft_buffer step_encode(const struct raft_configuration *configuration)
{
    struct raft_buffer encoded;

    if (raft_configuration_encode(configuration, &encoded) != 0)
        out_of_memory();
    return encoded;
}

bool step_decode(struct bytes encoded, struct raft_configuration *configuration)
{
    struct raft_buffer buffer = {(char *)encoded.data, encoded.len};

    raft_configuration_init(configuration);
    if (encoded.len && raft_configuration_decode(&buffer, configuration) == 0)
        return true;
    raft_configuration_init(configuration);
    return false;
}

/* Takes the outcome of something that was given `&replica->failure`. */
static bool survives(struct replica *replica, bool ok)
{
    replica->failed |= !ok;
    return !replica->failed;
}

static bool decode_or_fail(struct replica *replica, struct bytes encoded, struct raft_configuration *decoded)
{
    return survives(replica, step_decode(encoded, decoded) ||
                                 error_set(&replica->failure, "the log holds an unreadable list of members"));
}

static bool adopt_members(struct replica *replica, struct bytes encoded, raft_index index)
{
    raft_configuration_close(&replica->members);
    replica->members_index = index;
    return decode_or_fail(replica, encoded, &replica->members);
}

/* The replicated state is the snapshot's already. */
static bool stand_at_snapshot(struct replica *replica)
{
    const struct snapshot *snapshot = &replica->journal->snapshot;

    replica->applied = snapshot->index;
    return adopt_members(replica, buffer_bytes(&snapshot->configuration), snapshot->configuration_index);
}

static bool load_snapshot(struct replica *replica)
{
    struct bytes saved = buffer_bytes(&replica->journal->snapshot.kv);

    return survives(replica, kv_load(&replica->kv, saved, &replica->failure)) && stand_at_snapshot(replica);
}

static bool describe_snapshot(struct replica *replica, struct raft_snapshot_metadata *metadata)
{
    const struct snapshot *snapshot = &replica->journal->snapshot;

    *metadata = (struct raft_snapshot_metadata){snapshot->index, snapshot->term,
                                                .configuration_index = snapshot->configuration_index};
    return decode_or_fail(replica, buffer_bytes(&snapshot->configuration), &metadata->configuration);
}

/* The snapshot was written and loaded before libraft was told of it. */
static void store_snapshot(struct replica *replica, struct raft_update *update)
{
    if (survives(replica, journal_finish_rewrite(replica->journal, &replica->failure))) {
        kv_move(&replica->kv, &replica->incoming.kv);
        stand_at_snapshot(replica);
    }
    proposals_note_gap(replica);
    raft_free(update->snapshot.chunk.base);
    raft_configuration_close(&update->snapshot.metadata.configuration);
}

static bool store(struct replica *replica, struct raft_update *update)
{
    struct journal *journal = replica->journal;
    raft_term term = raft_current_term(&replica->raft);
    raft_id vote = raft_voted_for(&replica->raft);

    if (term != journal->term || vote != journal->vote)
        journal_set_vote(journal, term, vote);
    if (update->flags & (RAFT_UPDATE_ENTRIES)) {
        for (unsigned i = 0; i < update->entries.n; i++)
            journal_put(journal, update->entries.index + i, &update->entries.batch[i]);
        raft_free(update->entries.batch[0].batch);
    }
    if (update->flags & (RAFT_UPDATE_SNAPSHOT))
        store_snapshot(replica, update);
    return !replica->failed && survives(replica, journal_sync(journal, &replica->failure));
}

/*
 * A voter is not told of its demotion until that is committed. It could no longer stand for election, yet
 * would refuse its vote to the shorter logs of those who still need it.
 */
static raft_index last_to_send(const struct replica *replica, const char *name, raft_index last)
{
    raft_index change = replica->raft.configuration_uncommitted_index;
    const struct raft_server *before = server_named(&replica->members, name);
    const struct raft_server *after = server_named(&replica->raft.configuration, name);
    bool demotes = change && before && before->role == RAFT_VOTER && after && after->role != RAFT_VOTER;

    return demotes && change <= last ? change - 1 : last;
}

/* A change of members begins a message, since libraft takes it to be at the index of the first entry. */
void step_send_entries(struct replica *replica, const struct raft_message *append)
{
    struct raft_message portion = *append;
    raft_index index = append->append_entries.prev_log_index;
    raft_index last = last_to_send(replica, append->server_address, index + append->append_entries.n_entries);
    struct arena *arena = arena_new();
    struct message message;

    do {
        struct value *parts = value_list(arena);

        while (index < last && arena_size(arena) < replica->full_message) {
            const struct raft_entry *entry = journal_entry(replica->journal, index + 1);

            if (entry->type == RAFT_CHANGE && parts->count)
                break;
            list_append(parts, message_part_of_entry(arena, entry));
            index++;
        }
        message_from_raft(&message, &portion);
        message.parts = parts;
        if (!replica_send(replica, append->server_address, &message))
            break;
        portion.append_entries.prev_log_index = index;
        portion.append_entries.prev_log_term = journal_term_at(replica->journal, index);
        arena_reset(arena);
    } while (index < last);
    arena_free(arena);
}

static void send_other(struct replica *replica, const struct raft_message *raft)
{
    struct message message;

    message_from_raft(&message, raft);
    replica_send(replica, raft->server_address, &message);
}

static void correct(const struct journal *journal, struct raft_message *message)
{
    /* libraft leaves it unset if the snapshot was read at start, or came from another leader. */
    if (message->type == RAFT_INSTALL_SNAPSHOT)
        message->install_snapshot.conf_index = journal->snapshot.configuration_index;
    /*
     * libraft echoes a pre-vote's term, so the one candidate that could win might never learn of a later one.
     */
    if (message->type == RAFT_REQUEST_VOTE_RESULT && message->request_vote_result.term < journal->term)
        message->request_vote_result.term = journal->term;
}

static void send_all(struct replica *replica, const struct raft_update *update)
{
    for (unsigned i = 0; i < update->messages.n; i++) {
        struct raft_message *message = &update->messages.batch[i];

        correct(replica->journal, message);
        if (message->type == RAFT_APPEND_ENTRIES)
            step_send_entries(replica, message);
        else if (message->type == RAFT_INSTALL_SNAPSHOT)
            snapshot_start_sending(replica, message);
        else
            send_other(replica, message);
    }
}

static void report_stored(struct replica *replica, const struct raft_update *update)
{
    struct raft_event entries = {.type = RAFT_PERSISTED_ENTRIES};
    struct raft_event snapshot = {.type = RAFT_PERSISTED_SNAPSHOT, .persisted_snapshot.last = true};

    entries.persisted_entries.index = journal_last(replica->journal);
    if (update->flags & (RAFT_UPDATE_ENTRIES))
        step(replica, entries);
    if (update->flags & (RAFT_UPDATE_SNAPSHOT) &&
        describe_snapshot(replica, &snapshot.persisted_snapshot.metadata))
        step(replica, snapshot);
}

int step(struct replica *replica, struct raft_event event)
{
    struct raft_update update;

    event.time = replica->now;

    int status = raft_step(&replica->raft, &event, &update);

    if (status == RAFT_NOMEM)
        out_of_memory();
    if (status == RAFT_SHUTDOWN) {
        survives(replica, error_set(&replica->failure, "its committed entries differ from the leader's"));
        replica->failure.code = EBADMSG;
    }
    if (status == 0 && store(replica, &update)) {
        send_all(replica, &update);
        report_stored(replica, &update);
    }
    return status;
}

void step_commit_change(struct replica *replica, raft_index index)
{
    struct raft_event event = {.type = RAFT_CONFIGURATION, .configuration.index = index};

    if (decode_or_fail(replica, content_of(journal_entry(replica->journal, index)->buf),
                       &event.configuration.conf))
        step(replica, event);
}

void step_apply(struct replica *replica, raft_index index)
{
    while (!replica->failed && replica->applied < index) {
        const struct raft_entry *entry = journal_entry(replica->journal, ++replica->applied);

        if (entry->type == RAFT_COMMAND)
            proposals_apply(replica, content_of(entry->buf));
        else if (entry->type == RAFT_CHANGE &&
                 adopt_members(replica, content_of(entry->buf), replica->applied))
            step_commit_change(replica, replica->applied);
    }
    if (!replica->failed)
        survives(replica, journal_set_applied(replica->journal, replica->applied, &replica->failure));
}

void step_start(struct replica *replica)
{
    struct journal *journal = replica->journal;
    struct raft_snapshot_metadata metadata;
    struct raft_event event = {.type = RAFT_START};

    event.start.term = journal->term;
    event.start.voted_for = journal->vote;
    event.start.start_index = journal->first;
    event.start.entries = journal->entries;
    event.start.n_entries = (unsigned)journal->count;
    if (journal->snapshot.index) {
        if (!load_snapshot(replica) || !describe_snapshot(replica, &metadata))
            return;
        event.start.metadata = &metadata;
    }

    int status = step(replica, event);

    if (survives(replica, !status || error_set(&replica->failure, "libraft: %s", raft_strerror(status))))
        step_apply(replica, journal->applied);
}

void step_compact(struct replica *replica)
{
    struct raft_buffer members = step_encode(&replica->members);
    struct snapshot snapshot = {replica->applied, journal_term_at(replica->journal, replica->applied),
                                replica->members_index};
    struct raft_event event = {.type = RAFT_SNAPSHOT};

    buffer_add(&snapshot.configuration, content_of(members));
    raft_free(members.base);
    kv_save(&replica->kv, &snapshot.kv);
    event.snapshot.trailing =
        replica->snapshot_after < MOST_TRAILING ? replica->snapshot_after : MOST_TRAILING;
    journal_compact(replica->journal, snapshot, event.snapshot.trailing);
    if (describe_snapshot(replica, &event.snapshot.metadata))
        step(replica, event);
}
