#include "cluster/raft/message.h"

#include <stddef.h>

struct message_field {
    size_t offset;
    enum {
        FIELD_END,
        FIELD_FLAG,
        FIELD_NUMBER,
    } type;
};

/* clang-format off */
#define FLAG(name) {offsetof(struct raft_message, name), FIELD_FLAG}
#define NUMBER(name) {offsetof(struct raft_message, name), FIELD_NUMBER}
/* clang-format on */

/* A flag is one byte: a bool, or a version. */
static const struct message_field fields[][MESSAGE_NUMBERS] = {
    [RAFT_APPEND_ENTRIES] = {FLAG(append_entries.version), NUMBER(append_entries.term),
                             NUMBER(append_entries.prev_log_index), NUMBER(append_entries.prev_log_term),
                             NUMBER(append_entries.leader_commit)},
    [RAFT_APPEND_ENTRIES_RESULT] = {FLAG(append_entries_result.version), NUMBER(append_entries_result.term),
                                    NUMBER(append_entries_result.rejected),
                                    NUMBER(append_entries_result.last_log_index)},
    [RAFT_REQUEST_VOTE] = {FLAG(request_vote.version), NUMBER(request_vote.term),
                           NUMBER(request_vote.candidate_id), NUMBER(request_vote.last_log_index),
                           NUMBER(request_vote.last_log_term), FLAG(request_vote.disrupt_leader),
                           FLAG(request_vote.pre_vote)},
    [RAFT_REQUEST_VOTE_RESULT] = {FLAG(request_vote_result.version), NUMBER(request_vote_result.term),
                                  FLAG(request_vote_result.vote_granted), FLAG(request_vote_result.pre_vote)},
    [RAFT_INSTALL_SNAPSHOT] = {FLAG(install_snapshot.version), NUMBER(install_snapshot.term),
                               NUMBER(install_snapshot.last_index), NUMBER(install_snapshot.last_term),
                               NUMBER(install_snapshot.conf_index)},
    [RAFT_TIMEOUT_NOW] = {FLAG(timeout_now.version), NUMBER(timeout_now.term),
                          NUMBER(timeout_now.last_log_index), NUMBER(timeout_now.last_log_term)},
};

/* A message is one list. */
enum {
    AT_KIND,
    AT_FROM,
    AT_TO,
    AT_NUMBERS,
    AT_PARTS = AT_NUMBERS + MESSAGE_NUMBERS,
};

/* So is an entry. */
enum {
    AT_TERM,
    AT_TYPE,
    AT_CONTENT,
};

static void append_number(struct value *list, uint64_t number)
{
    list_append(list, value_int(list->arena, (int64_t)number));
}

/* Whether it is a list of `count` numbers and at least one more item. */
static bool starts_with_numbers(const struct value *list, size_t count)
{
    bool ok = value_is(list, VALUE_LIST) && list->count > count;

    for (size_t i = 0; ok && i < count; i++)
        ok = value_is(list->items[i], VALUE_INT) && list->items[i]->integer >= 0;
    return ok;
}

static uint64_t number_at(const struct value *list, size_t position)
{
    return (uint64_t)list->items[position]->integer;
}

struct value *message_to_value(struct arena *arena, const struct message *message)
{
    struct value *list = value_list(arena);

    append_number(list, message->kind);
    append_number(list, message->from);
    append_number(list, message->to);
    for (size_t i = 0; i < MESSAGE_NUMBERS; i++)
        append_number(list, message->numbers[i]);
    list_append(list, message->parts ? message->parts : value_list(arena));
    return list;
}

bool message_from_value(struct message *message, const struct value *value)
{
    if (!starts_with_numbers(value, AT_PARTS) || !value_is(value->items[AT_PARTS], VALUE_LIST))
        return false;
    message->kind = number_at(value, AT_KIND);
    message->from = number_at(value, AT_FROM);
    message->to = number_at(value, AT_TO);
    for (size_t i = 0; i < MESSAGE_NUMBERS; i++)
        message->numbers[i] = number_at(value, AT_NUMBERS + i);
    message->parts = value->items[AT_PARTS];
    return message->from != 0;
}

void message_from_raft(struct message *message, const struct raft_message *raft)
{
    const struct message_field *field = fields[raft->type];

    *message = (struct message){raft->type, .to = raft->server_id};
    for (size_t i = 0; field[i].type != FIELD_END; i++) {
        const unsigned char *at = (const unsigned char *)raft + field[i].offset;

        if (field[i].type == FIELD_FLAG)
            message->numbers[i] = *at;
        else
            memcpy(&message->numbers[i], at, sizeof message->numbers[i]);
    }
}

bool message_to_raft(const struct message *message, struct raft_message *raft)
{
    if (message->kind == 0 || message->kind >= COUNT_OF(fields))
        return false;

    const struct message_field *field = fields[message->kind];

    memset(raft, 0, sizeof *raft);
    raft->type = (enum raft_message_type)message->kind;
    raft->server_id = message->from;
    for (size_t i = 0; field[i].type != FIELD_END; i++) {
        unsigned char *at = (unsigned char *)raft + field[i].offset;

        if (field[i].type == FIELD_FLAG)
            *at = (unsigned char)message->numbers[i];
        else
            memcpy(at, &message->numbers[i], sizeof message->numbers[i]);
    }
    return true;
}

struct value *message_part_of_entry(struct arena *arena, const struct raft_entry *entry)
{
    struct value *part = value_list(arena);

    append_number(part, entry->term);
    append_number(part, entry->type);
    list_append(part, value_bytes(arena, (struct bytes){entry->buf.base, entry->buf.len}));
    return part;
}

bool message_part_to_entry(const struct value *part, struct raft_entry *entry)
{
    if (!starts_with_numbers(part, AT_CONTENT))
        return false;

    uint64_t type = number_at(part, AT_TYPE);
    struct bytes content = value_content(part->items[AT_CONTENT]);

    *entry = (struct raft_entry){number_at(part, AT_TERM), type, {(char *)content.data, content.len}};
    return entry->term && type >= RAFT_COMMAND && type <= RAFT_CHANGE;
}
