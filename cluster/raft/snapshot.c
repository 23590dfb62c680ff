#include "cluster/raft/snapshot.h"

#include <stdlib.h>

#include "cluster/raft/step.h"

static bool is_sending(const struct contact *contact)
{
    return contact->install.type == RAFT_INSTALL_SNAPSHOT;
}

static void stop_sending(struct contact *contact)
{
    memset(&contact->install, 0, sizeof contact->install);
}

/* libraft asks again whenever its timeout passes, which on a slow link must not start it afresh. */
void snapshot_start_sending(struct replica *replica, const struct raft_message *install)
{
    struct contact *contact = replica_contact(replica, install->server_id);

    if (is_sending(contact) && contact->install.install_snapshot.term == install->install_snapshot.term)
        return;
    contact->install = *install;
    contact->snapshot_sent = 0;
}

/* NULL if the snapshot is no longer to be sent. */
static const char *receiver_of(const struct replica *replica, const struct contact *contact)
{
    const struct raft *raft = &replica->raft;

    if (raft->state != RAFT_LEADER || raft_current_term(raft) != contact->install.install_snapshot.term)
        return NULL;
    for (unsigned i = 0; i < raft->configuration.n; i++) {
        if (raft->configuration.servers[i].id == contact->id)
            return raft->configuration.servers[i].address;
    }
    return NULL;
}

static bool send_part(struct replica *replica, struct arena *arena, struct contact *contact, const char *name)
{
    const struct snapshot *snapshot = &replica->journal->snapshot;
    size_t offset = contact->snapshot_sent;
    struct bytes part = bytes_slice(buffer_bytes(&snapshot->kv), offset, offset + replica->full_message);
    struct value *parts = value_list(arena);

    list_append(parts, value_bytes(arena, part));
    contact->snapshot_sent += part.len;
    return replica_send(
        replica, name,
        &(struct message){MESSAGE_SNAPSHOT_PART, .to = contact->id,
                          .numbers = {contact->install.install_snapshot.term, snapshot->index, offset},
                          .parts = parts});
}

static void send_install(struct replica *replica, struct arena *arena, struct contact *contact,
                         const char *name)
{
    const struct snapshot *snapshot = &replica->journal->snapshot;
    struct value *parts = value_list(arena);
    struct message message;

    list_append(parts, value_bytes(arena, buffer_bytes(&snapshot->configuration)));
    list_append(parts, value_int(arena, (int64_t)snapshot->kv.len));
    message_from_raft(&message, &contact->install);
    message.parts = parts;
    replica_send(replica, name, &message);
    stop_sending(contact);
}

static bool send_next(struct replica *replica, struct contact *contact)
{
    const char *name = receiver_of(replica, contact);

    if (name && replica->host.is_congested(replica->host.owner, name))
        return false;

    struct arena *arena = arena_new();

    if (!name || !send_part(replica, arena, contact, name))
        stop_sending(contact);
    else if (contact->snapshot_sent == replica->journal->snapshot.kv.len)
        send_install(replica, arena, contact, name);
    arena_free(arena);
    return is_sending(contact);
}

bool snapshot_send_parts(struct replica *replica)
{
    struct contact *contact;
    bool has_more = false;

    LIST_FOREACH(contact, &replica->contacts, link)
        has_more |= is_sending(contact) && send_next(replica, contact);
    return has_more;
}

void snapshot_forget_incoming(struct replica *replica)
{
    struct incoming_snapshot *incoming = &replica->incoming;

    kv_release(&incoming->kv);
    buffer_free(&incoming->saved);
    buffer_free(&incoming->configuration);
    free(incoming->sender);
    *incoming = (struct incoming_snapshot){0};
    kv_init(&incoming->kv);
}

static bool is_incoming(const struct incoming_snapshot *incoming, raft_term term, raft_index index,
                        uint64_t len)
{
    return !incoming->sender && incoming->term == term && incoming->index == index &&
           incoming->saved.len == len;
}

/* If one is lost, or comes while an earlier snapshot is being written, the leader sends them all again. */
void snapshot_receive_part(struct replica *replica, const struct message *message)
{
    struct incoming_snapshot *incoming = &replica->incoming;
    const uint64_t *numbers = message->numbers;

    if (numbers[2] == 0 && !incoming->sender) {
        snapshot_forget_incoming(replica);
        incoming->term = numbers[0];
        incoming->index = numbers[1];
    }
    if (!message->parts->count || !is_incoming(incoming, numbers[0], numbers[1], numbers[2]))
        return;
    buffer_add(&incoming->saved, value_content(message->parts->items[0]));

    struct bytes rest = bytes_from(buffer_bytes(&incoming->saved), incoming->loaded);

    replica->failed = !kv_load_more(&incoming->kv, &rest, &replica->failure);
    incoming->loaded = incoming->saved.len - rest.len;
}

void snapshot_receive_install(struct replica *replica, const struct raft_message *install,
                              const struct value *parts)
{
    struct incoming_snapshot *incoming = &replica->incoming;
    const struct raft_install_snapshot *about = &install->install_snapshot;

    if (parts->count != 2 || !about->last_index || incoming->loaded != incoming->saved.len ||
        !is_incoming(incoming, about->term, about->last_index, (uint64_t)value_whole(parts->items[1], 0)))
        return;
    incoming->sender = xstrdup(install->server_address);
    incoming->install = *install;
    buffer_add(&incoming->configuration, value_content(parts->items[0]));
}

static void start_restore(struct replica *replica)
{
    struct incoming_snapshot *incoming = &replica->incoming;
    const struct raft_install_snapshot *about = &incoming->install.install_snapshot;

    journal_start_restore(replica->journal,
                          (struct snapshot){about->last_index, about->last_term, about->conf_index,
                                            incoming->configuration, incoming->saved});
    incoming->configuration = (struct buffer){0};
    incoming->saved = (struct buffer){0};
}

static bool is_due_for_compaction(const struct replica *replica)
{
    const struct contact *contact;

    LIST_FOREACH(contact, &replica->contacts, link) {
        if (is_sending(contact))
            return false;
    }
    return replica->applied <= raft_commit_index(&replica->raft) &&
           replica->applied >= replica->journal->snapshot.index + replica->snapshot_after;
}

void snapshot_start_rewrite(struct replica *replica)
{
    if (replica->journal->rewrite.state != REWRITE_NONE)
        return;
    if (replica->incoming.sender)
        start_restore(replica);
    else if (is_due_for_compaction(replica))
        step_compact(replica);
}

/*
 * If libraft still wants it, that step finishes the rewrite. It has no need of the replicated state itself.
 */
static void offer_to_raft(struct replica *replica)
{
    struct raft_message *message = &replica->incoming.install;

    /*
     * libraft would acknowledge one from an earlier term, in this term and with an index that it never set.
     */
    if (message->install_snapshot.term < raft_current_term(&replica->raft) ||
        !step_decode(buffer_bytes(&replica->journal->rewrite.leaders.configuration),
                     &message->install_snapshot.conf))
        return;
    message->server_address = replica->incoming.sender;
    message->install_snapshot.data = (struct raft_buffer){step_copy_for_raft(BYTES("")), 0};
    step(replica, (struct raft_event){.type = RAFT_RECEIVE, .receive.message = message});
}

/* A failed rewrite leaves the old file, and is tried again with the next snapshot. */
void snapshot_finish_rewrite(struct replica *replica)
{
    const struct rewrite *rewrite = &replica->journal->rewrite;
    bool is_restore = rewrite->leaders.index != 0;

    if (rewrite->state == REWRITE_NONE || rewrite->state == REWRITE_RUNNING)
        return;
    if (rewrite->state == REWRITE_WRITTEN && is_restore)
        offer_to_raft(replica);
    else if (rewrite->state == REWRITE_WRITTEN)
        replica->failed = !journal_finish_rewrite(replica->journal, &replica->failure);
    journal_cancel_rewrite(replica->journal);
    if (is_restore)
        snapshot_forget_incoming(replica);
}
