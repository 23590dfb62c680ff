/* Accepting, rejecting and deleting keys. */
#include <ctype.h>

#include "cli/common/call.h"
#include "cli/key/key.h"
#include "common/base/log.h"
#include "crypto/rsa.h"
#include "store/secrets.h"
#include "transport/ipc/event.h"

struct change {
    const char *verb; /* also the `act` of the salt/key event */
    const char *done;
    unsigned from;
    enum key_state to; /* KEY_STATE_COUNT to delete */
};

static void say(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

static void say(const struct command *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!command_has(command, "quiet"))
        vprintf(format, arguments);
    va_end(arguments);
}

/* With no one there to answer, nothing changes. */
static bool operator_agrees(const struct command *command, bool by_default)
{
    char answer[64];

    if (command_has(command, "yes"))
        return true;
    printf("Proceed? %s ", by_default ? "[n/Y]" : "[N/y]");
    fflush(stdout);
    if (!fgets(answer, sizeof answer, stdin))
        command_fail(command, "there was no answer, so nothing was changed; --yes answers for you");
    return bytes_trim(bytes_of(answer)).len ? tolower((unsigned char)*answer) == 'y' : by_default;
}

static bool is_usable(const struct command *command, enum key_state state, const char *id, struct error *err)
{
    struct bytes pem;
    struct rsa_key *key = keys_read(command->arena, command->config, state, id, &pem, err)
                              ? rsa_from_public_pem(pem, err)
                              : NULL;

    rsa_free(key);
    return key || error_prefix(err, "the key of %s cannot be accepted", id);
}

static bool apply(const struct command *command, const struct change *change, enum key_state from,
                  const char *id)
{
    const struct config *config = command->config;
    struct value *event = value_map(command->arena);
    struct error err;
    bool ok = change->to == KEY_STATE_COUNT
                  ? keys_delete(config, from, id, &err)
                  : (change->to != KEY_ACCEPTED || is_usable(command, from, id, &err)) &&
                        keys_move(config, id, from, change->to, &err);

    if (!ok) {
        log_error("%s", err.text);
        return false;
    }
    say(command, "Key for minion %s %s.\n", id, change->done);
    map_set(event, "result", value_bool(true));
    map_set_text(event, "act", change->verb);
    map_set_text(event, "id", id);
    if (!event_fire(config, "salt/key", event, &err))
        log_debug("No salt/key event: %s", err.text);
    return true;
}

static bool apply_to_all(const struct command *command, const struct change *change,
                         const struct value *selected)
{
    struct error err;
    bool ok = true;

    for (int state = 0; state < KEY_STATE_COUNT; state++) {
        const struct value *ids = map_get(selected, keys_folder_name(state));

        for (size_t i = 0; ids && i < ids->count; i++)
            ok &= apply(command, change, state, value_cstring(ids->items[i]));
    }
    /* Only a minion that was accepted can hold the AES key. */
    if (map_get(selected, keys_folder_name(KEY_ACCEPTED)) && command->config->rotate_aes_key &&
        !secrets_request_rotation(command->config, &err))
        command_fail(command, "the AES key will not be changed: %s", err.text);
    return ok;
}

static void carry_out(const struct report *report, const struct change *change, const char *patterns)
{
    const struct command *command = report->command;
    const struct value *selected = key_select(command, change->from, patterns);

    if (!selected->count) {
        say(command, "The key glob '%s' does not match any %skeys.\n", patterns,
            change->from == KEY_BIT(KEY_PENDING) ? "unaccepted " : "");
        return;
    }
    say(command, "The following keys are going to be %s:\n", change->done);
    fflush(stdout);
    if (!command_has(command, "quiet"))
        report_print(report, "key", selected, 0);
    call_become_daemon_user(command);
    if (operator_agrees(command, change->to != KEY_STATE_COUNT) && !apply_to_all(command, change, selected))
        command_fail(command, "not every key was %s", change->done);
}

static unsigned if_included(const struct command *command, const char *flag, enum key_state state)
{
    bool included =
        command_has(command, flag) || (state != KEY_DENIED && command_has(command, "include-all"));

    return included ? KEY_BIT(state) : 0;
}

void key_accept(const struct report *report, const char *patterns)
{
    unsigned from = KEY_BIT(KEY_PENDING) | if_included(report->command, "include-rejected", KEY_REJECTED) |
                    if_included(report->command, "include-denied", KEY_DENIED);

    carry_out(report, &(struct change){"accept", "accepted", from, KEY_ACCEPTED}, patterns);
}

void key_reject(const struct report *report, const char *patterns)
{
    unsigned from = KEY_BIT(KEY_PENDING) | if_included(report->command, "include-accepted", KEY_ACCEPTED) |
                    if_included(report->command, "include-denied", KEY_DENIED);

    carry_out(report, &(struct change){"reject", "rejected", from, KEY_REJECTED}, patterns);
}

void key_delete(const struct report *report, const char *patterns)
{
    carry_out(report, &(struct change){"delete", "deleted", ALL_KEY_STATES, KEY_STATE_COUNT}, patterns);
}
