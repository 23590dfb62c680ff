#include "cluster/raft/proposal.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

enum {
    /* A command is an id, by which its proposer knows it, and a transaction. */
    ID_SIZE = 16,
    REPEAT_ROLL_CALL = 50,
    REPEAT_PROPOSAL = 400,
};

enum proposal_outcome {
    OUTCOME_OPEN,
    OUTCOME_APPLIED,
    OUTCOME_UNKNOWN,
};

struct proposal {
    TAILQ_ENTRY(proposal) link;
    proposal_plan *plan;
    proposal_done *done;
    void *context;
    raft_time deadline;
    enum proposal_outcome outcome;

    uint64_t roll;         /* it waits for this roll call, or a later one; 0 once sent */
    struct buffer command; /* empty while no log can hold it */
    bool writes;
    char *refusal;
    int refusal_code;
    raft_time sent_at;
    raft_term sent_in;
};

void propose(struct replica *replica, raft_time timeout, proposal_plan *plan, proposal_done *done,
             void *context)
{
    struct proposal *proposal = xmalloc(sizeof *proposal);

    *proposal = (struct proposal){.plan = plan, .done = done, .context = context};
    proposal->deadline = replica->now + timeout;
    proposal->roll = replica->roll + 1;
    TAILQ_INSERT_TAIL(&replica->proposals, proposal, link);
}

static void build_command(struct replica *replica, struct proposal *proposal)
{
    struct arena *arena = arena_new();
    struct transaction transaction = transaction_begin(arena, &replica->kv);
    struct error err;

    if (proposal->plan && !proposal->plan(proposal->context, &transaction, &err)) {
        proposal->refusal = xstrdup(err.text);
        proposal->refusal_code = err.code;
        transaction.writes = value_list(arena);
    }
    proposal->writes = transaction.writes->count != 0;
    buffer_add_big_endian(&proposal->command, replica->proposer, ID_SIZE / 2);
    buffer_add_big_endian(&proposal->command, ++replica->proposed, ID_SIZE / 2);
    transaction_pack(&transaction, &proposal->command);
    arena_free(arena);
}

static void discard_command(struct proposal *proposal)
{
    buffer_free(&proposal->command);
    free(proposal->refusal);
    proposal->refusal = NULL;
    proposal->writes = false;
}

static bool same_id(struct bytes left, struct bytes right)
{
    return left.len >= ID_SIZE && right.len >= ID_SIZE && memcmp(left.data, right.data, ID_SIZE) == 0;
}

static bool is_logged_after(const struct journal *journal, raft_index index, struct bytes command)
{
    for (const struct raft_entry *entry; (entry = journal_entry(journal, ++index));) {
        if (entry->type == RAFT_COMMAND && same_id(command, (struct bytes){entry->buf.base, entry->buf.len}))
            return true;
    }
    return false;
}

/* The sender repeats a command until it sees it applied, so the leader takes only those that it lacks. */
static void take_commands(struct replica *replica, raft_index seen, const struct value *commands)
{
    if (replica->raft.state != RAFT_LEADER || seen + 1 < replica->journal->first)
        return;

    struct arena *arena = arena_new();
    struct value *fresh = value_list(arena);

    for (size_t i = 0; i < commands->count; i++) {
        struct bytes command = value_content(commands->items[i]);

        if (command.len > ID_SIZE && !is_logged_after(replica->journal, seen, command))
            list_append(fresh, commands->items[i]);
    }
    if (fresh->count)
        replica_submit(replica, RAFT_COMMAND, fresh);
    arena_free(arena);
}

void proposals_receive(struct replica *replica, const char *sender, const struct message *message)
{
    uint64_t number = message->numbers[0];

    if (message->kind == MESSAGE_ROLL_CALL) {
        replica_send(replica, sender,
                     &(struct message){MESSAGE_PRESENT, .to = message->from,
                                       .numbers = {number, message->numbers[1]}});
    } else if (message->kind == MESSAGE_PRESENT && message->numbers[1] == replica->proposer >> 1) {
        struct contact *contact = replica_contact(replica, message->from);

        contact->roll_answered = number > contact->roll_answered ? number : contact->roll_answered;
    } else if (message->kind == MESSAGE_PROPOSAL) {
        take_commands(replica, number, message->parts);
    }
}

static void call_roll(struct replica *replica)
{
    const struct raft_configuration *servers = &replica->raft.configuration;

    replica->roll++;
    replica->roll_called_at = replica->now;
    replica_contact(replica, replica->raft.id)->roll_answered = replica->roll;
    for (unsigned i = 0; i < servers->n; i++) {
        const struct raft_server *server = &servers->servers[i];

        if (server->role == RAFT_VOTER && server->id != replica->raft.id)
            replica_send(replica, server->address,
                         &(struct message){MESSAGE_ROLL_CALL, .to = server->id,
                                           .numbers = {replica->roll, replica->proposer >> 1}});
    }
}

void proposals_note_link(struct replica *replica)
{
    replica->roll_called_at = 0;
}

static bool has_majority(struct replica *replica, const struct raft_server *leader, uint64_t roll)
{
    const struct raft_configuration *servers = &replica->raft.configuration;
    unsigned voters = 0;
    unsigned present = 0;

    for (unsigned i = 0; i < servers->n; i++) {
        if (servers->servers[i].role != RAFT_VOTER)
            continue;
        voters++;
        present += replica_contact(replica, servers->servers[i].id)->roll_answered >= roll;
    }
    return present > voters / 2 && replica_contact(replica, leader->id)->roll_answered >= roll;
}

static bool needs_roll_call(struct replica *replica)
{
    bool is_old = replica->now >= replica->roll_called_at + REPEAT_ROLL_CALL;
    bool needed = false;
    struct proposal *proposal;

    TAILQ_FOREACH(proposal, &replica->proposals, link) {
        bool overdue = replica->now >= proposal->sent_at + REPEAT_PROPOSAL ||
                       proposal->sent_in != raft_current_term(&replica->raft);

        if (proposal->outcome == OUTCOME_OPEN && !proposal->roll && overdue)
            proposal->roll = replica->roll + 1;
        needed |= proposal->roll > replica->roll || (proposal->roll && is_old);
    }
    return needed;
}

static struct value *commands_to_send(struct replica *replica, struct arena *arena,
                                      const struct raft_server *leader)
{
    struct value *commands = value_list(arena);
    struct proposal *proposal;

    TAILQ_FOREACH(proposal, &replica->proposals, link) {
        if (!proposal->roll || replica->now >= proposal->deadline ||
            !has_majority(replica, leader, proposal->roll))
            continue;
        if (!proposal->command.len)
            build_command(replica, proposal);
        proposal->roll = 0;
        proposal->sent_at = replica->now;
        proposal->sent_in = raft_current_term(&replica->raft);
        list_append(commands, value_bytes(arena, buffer_bytes(&proposal->command)));
    }
    return commands;
}

void proposals_send(struct replica *replica)
{
    const struct raft_server *leader = replica_leader(replica);

    /* A plan may read what the owner derives from the replicated state, so that must be current. */
    if (!leader || TAILQ_EMPTY(&replica->proposals) || replica->announced != replica->applied)
        return;
    if (needs_roll_call(replica))
        call_roll(replica);

    struct arena *arena = arena_new();
    const struct value *commands = commands_to_send(replica, arena, leader);
    struct message message = {MESSAGE_PROPOSAL, .to = leader->id, .numbers = {replica->applied},
                              .parts = commands};

    if (leader->id == replica->raft.id)
        take_commands(replica, replica->applied, commands);
    else if (commands->count)
        replica_send(replica, leader->address, &message);
    arena_free(arena);
}

void proposals_apply(struct replica *replica, struct bytes command)
{
    bool held = kv_apply(&replica->kv, bytes_from(command, ID_SIZE), replica->applied);
    struct proposal *proposal;

    TAILQ_FOREACH(proposal, &replica->proposals, link) {
        if (!same_id(command, buffer_bytes(&proposal->command)))
            continue;
        proposal->outcome = held ? OUTCOME_APPLIED : OUTCOME_OPEN;
        proposal->roll = held ? 0 : replica->roll + 1;
        if (!held)
            discard_command(proposal);
        return;
    }
}

void proposals_note_gap(struct replica *replica)
{
    struct proposal *proposal;

    TAILQ_FOREACH(proposal, &replica->proposals, link) {
        if (proposal->outcome != OUTCOME_OPEN)
            continue;
        proposal->outcome = proposal->writes ? OUTCOME_UNKNOWN : OUTCOME_OPEN;
        proposal->roll = proposal->writes ? 0 : replica->roll + 1;
        if (!proposal->writes)
            discard_command(proposal);
    }
}

static void finish(struct proposal *proposal)
{
    struct error failure;
    bool succeeded = proposal->outcome == OUTCOME_APPLIED && !proposal->refusal;

    if (proposal->outcome == OUTCOME_APPLIED) {
        error_format(&failure, "%s", proposal->refusal ? proposal->refusal : "");
        failure.code = proposal->refusal_code;
    } else if (proposal->writes) {
        error_format(&failure, NO_QUORUM " was heard to confirm the change, which may yet take effect");
        failure.code = EINPROGRESS;
    } else {
        error_format(&failure,
                     NO_QUORUM ": this member cannot reach a majority of the voters, so nothing was changed");
        failure.code = ETIMEDOUT;
    }
    proposal->done(proposal->context, succeeded ? NULL : &failure);
    discard_command(proposal);
    free(proposal);
}

/* The proposals have left the replica's list, to which their callbacks may add. */
static void finish_all(struct proposals *ended)
{
    struct proposal *proposal;
    struct proposal *next;

    TAILQ_FOREACH_SAFE(proposal, ended, link, next)
        finish(proposal);
}

raft_time proposals_conclude(struct replica *replica)
{
    struct proposals ended = TAILQ_HEAD_INITIALIZER(ended);
    struct proposal *proposal;
    struct proposal *next;
    bool can_send = !replica->failed && replica_leader(replica);

    TAILQ_FOREACH_SAFE(proposal, &replica->proposals, link, next) {
        if (proposal->outcome == OUTCOME_OPEN && replica->now < proposal->deadline)
            continue;
        TAILQ_REMOVE(&replica->proposals, proposal, link);
        TAILQ_INSERT_TAIL(&ended, proposal, link);
    }
    finish_all(&ended);
    TAILQ_FOREACH(proposal, &replica->proposals, link) {
        if (can_send && proposal->roll &&
            (proposal->roll > replica->roll ||
             has_majority(replica, replica_leader(replica), proposal->roll)))
            return replica->now;
    }
    return TAILQ_EMPTY(&replica->proposals) ? ULLONG_MAX : replica->now + REPEAT_ROLL_CALL;
}

void proposals_abandon(struct replica *replica)
{
    while (!TAILQ_EMPTY(&replica->proposals)) {
        struct proposals ended = TAILQ_HEAD_INITIALIZER(ended);

        TAILQ_CONCAT(&ended, &replica->proposals, link);
        finish_all(&ended);
    }
}
