#include "cluster/raft/seats.h"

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

static struct seat seat_of_row(const char *name, const struct value *row)
{
    struct seat seat = {name, (raft_id)integer_of(row, "id"), map_cstring(row, "pub"),
                        (int)integer_of(row, "port"), integer_of(row, "slot")};

    for (size_t stage = 0; stage < COUNT_OF(stage_names); stage++) {
        if (value_is_text(map_get(row, "stage"), stage_names[stage]))
            seat.stage = (enum stage)stage;
    }
    return seat;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct seat *)left)->name, ((const struct seat *)right)->name);
}

struct seats seats_read(struct arena *arena, const struct replica *replica, struct transaction *transaction)
{
    const struct value *rows = transaction ? transaction_table(transaction, SEATS_TABLE)
                                           : ledger_table(arena, &replica->ledger, SEATS_TABLE);
    struct seats seats = {arena_array(arena, rows->count + replica->members.n + 1, sizeof *seats.all)};

    for (size_t i = 0; i < rows->count; i++)
        seats.all[seats.count++] = seat_of_row(value_cstring(rows->entries[i].key), rows->entries[i].value);
    for (unsigned i = 0; i < replica->members.n; i++) {
        const struct raft_server *server = &replica->members.servers[i];
        struct seat *seat = seats_find(seats, server->address);

        if (!seat) {
            seat = &seats.all[seats.count++];
            *seat = (struct seat){arena_copy(arena, bytes_of(server->address)), server->id};
        }
        seat->is_listed = seat->id == server->id;
        seat->votes = seat->is_listed && server->role == RAFT_VOTER;
    }
    qsort(seats.all, seats.count, sizeof *seats.all, by_name);
    return seats;
}

struct seat *seats_find(struct seats seats, const char *name)
{
    for (size_t i = 0; i < seats.count; i++) {
        if (strcmp(seats.all[i].name, name) == 0)
            return &seats.all[i];
    }
    return NULL;
}

void seats_write(struct transaction *transaction, const struct seat *seat)
{
    struct value *row = value_map(transaction->arena);

    map_set_int(row, "id", (int64_t)seat->id);
    if (seat->pub)
        map_set_text(row, "pub", seat->pub);
    map_set_int(row, "port", seat->port);
    map_set_int(row, "slot", seat->slot);
    map_set_text(row, "stage", stage_names[seat->stage]);
    transaction_set(transaction, SEATS_TABLE, seat->name, row);
}

bool seats_id_was_removed(const struct replica *replica, raft_id id)
{
    return ledger_find(&replica->ledger, REMOVED_TABLE, decimal_of(id).text) != NULL;
}

static bool slot_is_taken(struct seats seats, int64_t slot)
{
    for (size_t i = 0; i < seats.count; i++) {
        if (seats.all[i].pub && seats.all[i].slot == slot)
            return true;
    }
    return false;
}

static void retire_id(struct transaction *transaction, const struct seat *seat)
{
    transaction_set(transaction, REMOVED_TABLE, decimal_of(seat->id).text,
                    value_text(transaction->arena, seat->name));
}

bool seats_admit(const struct replica *replica, struct transaction *transaction, const struct seat *applicant,
                 struct error *err)
{
    struct seats seats = seats_read(transaction->arena, replica, transaction);
    const struct seat *held = seats_find(seats, applicant->name);
    struct seat seat = {applicant->name, applicant->id, applicant->pub, applicant->port};

    if (transaction_get(transaction, REMOVED_TABLE, decimal_of(applicant->id).text) ||
        (held && held->stage == STAGE_LEAVING))
        return error_set(err, "%s has been removed from the cluster", applicant->name);
    if (held && held->pub && strcmp(held->pub, applicant->pub) != 0)
        return error_set(err, "the key of %s does not match the one that the cluster knows", applicant->name);
    if (held && held->id == applicant->id)
        seat.stage = held->stage;
    else if (held)
        retire_id(transaction, held);
    if (held && held->pub)
        seat.slot = held->slot;
    while ((!held || !held->pub) && slot_is_taken(seats, seat.slot))
        seat.slot++;
    if (seat.slot >= JID_SLOTS && (!held || !held->pub))
        return error_set(err, "a cluster has at most %d members, or their job ids could collide", JID_SLOTS);
    seats_write(transaction, &seat);
    return true;
}

void seats_vacate(struct transaction *transaction, const struct seat *seat)
{
    retire_id(transaction, seat);
    transaction_set(transaction, SEATS_TABLE, seat->name, NULL);
    transaction_set(transaction, DEMOTED_TABLE, seat->name, NULL);
}
