#include "cluster/raft/members.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/jid.h"

/* Stored. */
static const char *const stage_names[] = {
    [STAGE_JOINING] = "joining",
    [STAGE_SERVING] = "serving",
    [STAGE_LEAVING] = "leaving",
};

struct decimal {
    char text[24];
};

static struct decimal decimal_of(raft_id id)
{
    struct decimal decimal;

    snprintf(decimal.text, sizeof decimal.text, "%llu", id);
    return decimal;
}

static int64_t integer_of(const struct value *row, const char *field)
{
    const struct value *number = map_get(row, field);

    return value_is(number, VALUE_INT) ? number->integer : 0;
}

static struct member member_of_row(const char *name, const struct value *row)
{
    struct member member = {name, (raft_id)integer_of(row, "id"), map_cstring(row, "pub"),
                            (int)integer_of(row, "port"), integer_of(row, "slot")};

    for (size_t stage = 0; stage < COUNT_OF(stage_names); stage++) {
        if (value_is_text(map_get(row, "stage"), stage_names[stage]))
            member.stage = (enum stage)stage;
    }
    return member;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct member *)left)->name, ((const struct member *)right)->name);
}

struct members members_read(struct arena *arena, const struct replica *replica,
                            struct transaction *transaction)
{
    const struct value *rows = transaction ? transaction_table(transaction, MEMBERS_TABLE)
                                           : kv_table(arena, &replica->kv, MEMBERS_TABLE);
    struct members members = {arena_array(arena, rows->count + replica->members.n + 1, sizeof *members.all)};

    for (size_t i = 0; i < rows->count; i++)
        members.all[members.count++] =
            member_of_row(value_cstring(rows->entries[i].key), rows->entries[i].value);
    for (unsigned i = 0; i < replica->members.n; i++) {
        const struct raft_server *server = &replica->members.servers[i];
        struct member *member = members_find(members, server->address);

        if (!member) {
            member = &members.all[members.count++];
            *member = (struct member){arena_copy(arena, bytes_of(server->address)), server->id};
        }
        member->is_listed = member->id == server->id;
        member->votes = member->is_listed && server->role == RAFT_VOTER;
    }
    qsort(members.all, members.count, sizeof *members.all, by_name);
    return members;
}

struct member *members_find(struct members members, const char *name)
{
    for (size_t i = 0; i < members.count; i++) {
        if (strcmp(members.all[i].name, name) == 0)
            return &members.all[i];
    }
    return NULL;
}

void members_write(struct transaction *transaction, const struct member *member)
{
    struct value *row = value_map(transaction->arena);

    map_set_int(row, "id", (int64_t)member->id);
    if (member->pub)
        map_set_text(row, "pub", member->pub);
    map_set_int(row, "port", member->port);
    map_set_int(row, "slot", member->slot);
    map_set_text(row, "stage", stage_names[member->stage]);
    transaction_set(transaction, MEMBERS_TABLE, member->name, row);
}

bool members_id_was_removed(const struct replica *replica, raft_id id)
{
    return kv_find(&replica->kv, REMOVED_TABLE, decimal_of(id).text) != NULL;
}

static bool slot_is_taken(struct members members, int64_t slot)
{
    for (size_t i = 0; i < members.count; i++) {
        if (members.all[i].pub && members.all[i].slot == slot)
            return true;
    }
    return false;
}

static void retire_id(struct transaction *transaction, const struct member *member)
{
    transaction_set(transaction, REMOVED_TABLE, decimal_of(member->id).text,
                    value_text(transaction->arena, member->name));
}

bool members_admit(const struct replica *replica, struct transaction *transaction,
                   const struct member *applicant, struct error *err)
{
    struct members members = members_read(transaction->arena, replica, transaction);
    const struct member *held = members_find(members, applicant->name);
    struct member member = {applicant->name, applicant->id, applicant->pub, applicant->port};

    if (transaction_get(transaction, REMOVED_TABLE, decimal_of(applicant->id).text) ||
        (held && held->stage == STAGE_LEAVING))
        return error_set(err, "%s has been removed from the cluster", applicant->name);
    if (held && held->pub && strcmp(held->pub, applicant->pub) != 0)
        return error_set(err, "the key of %s does not match the one that the cluster knows", applicant->name);
    if (held && held->id == applicant->id)
        member.stage = held->stage;
    else if (held)
        retire_id(transaction, held);
    if (held && held->pub)
        member.slot = held->slot;
    while ((!held || !held->pub) && slot_is_taken(members, member.slot))
        member.slot++;
    if (member.slot >= JID_SLOTS && (!held || !held->pub))
        return error_set(err, "a cluster has at most %d members, or their job ids could collide", JID_SLOTS);
    members_write(transaction, &member);
    return true;
}

void members_remove(struct transaction *transaction, const struct member *member)
{
    retire_id(transaction, member);
    transaction_set(transaction, MEMBERS_TABLE, member->name, NULL);
    transaction_set(transaction, DEMOTED_TABLE, member->name, NULL);
}
