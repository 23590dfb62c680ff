/* Accepting, rejecting and deleting keys. */
#include <ctype.h>

#include "cli/common/call.h"
#include "cli/key/key.h"
#include "common/value/merge.h"
#include "transport/client/gate.h"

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

static void change_by_wheel(const struct command *command, const struct key_change *change,
                            const struct value *selected, struct value *changed)
{
    struct value *keywords = value_map(command->arena);

    if (change != &key_deletion) {
        map_set(keywords, change == &key_acceptance ? "include_rejected" : "include_accepted",
                value_bool(true));
        map_set(keywords, "include_denied", value_bool(true));
    }
    key_ask_wheel(command, change->verb, selected, keywords);
    for (size_t i = 0; i < selected->count; i++)
        list_add_missing(changed, selected->entries[i].value);
}

static void apply(const struct command *command, const struct key_change *change,
                  const struct value *selected)
{
    struct value *changed = value_list(command->arena);
    struct error err;
    bool ok = gate_is_entered() || keyring_change(command->config, change, selected, changed, &err);

    if (gate_is_entered())
        change_by_wheel(command, change, selected, changed);
    for (size_t i = 0; i < changed->count; i++)
        say(command, "Key for minion %s %s.\n", value_cstring(changed->items[i]), change->done);
    if (!ok)
        command_fail(command, "%s", err.text);
}

static void carry_out(const struct report *report, const struct key_change *change, unsigned from,
                      const char *patterns)
{
    const struct command *command = report->command;
    const struct value *selected = key_select(command, from, patterns);

    if (!selected->count) {
        say(command, "No %skey matches '%s'.\n", from == KEY_BIT(KEY_PENDING) ? "unaccepted " : "", patterns);
        return;
    }
    say(command, "The following keys are going to be %s:\n", change->done);
    fflush(stdout);
    if (!command_has(command, "quiet"))
        report_print(report, "key", selected, 0);
    call_become_daemon_user(command);
    if (operator_agrees(command, change->to != KEY_STATE_COUNT))
        apply(command, change, selected);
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

    carry_out(report, &key_acceptance, from, patterns);
}

void key_reject(const struct report *report, const char *patterns)
{
    unsigned from = KEY_BIT(KEY_PENDING) | if_included(report->command, "include-accepted", KEY_ACCEPTED) |
                    if_included(report->command, "include-denied", KEY_DENIED);

    carry_out(report, &key_rejection, from, patterns);
}

void key_delete(const struct report *report, const char *patterns)
{
    carry_out(report, &key_deletion, ALL_KEY_STATES, patterns);
}
