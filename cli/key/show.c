/* Finding and showing keys. */
#include "cli/key/key.h"
#include "transport/client/gate.h"

static struct value *globs_of(const struct command *command, const char *patterns)
{
    return patterns ? list_split(command->arena, bytes_of(patterns), BYTES(",")) : NULL;
}

static struct value *or_fail(const struct command *command, struct value *keys, const struct error *err)
{
    if (!keys)
        command_fail(command, "%s", err->text);
    return keys;
}

struct value *key_select(const struct command *command, unsigned states, const char *patterns)
{
    if (gate_is_entered())
        return key_select_by_wheel(command, states, globs_of(command, patterns));

    struct error err;
    struct value *keys =
        keyring_select(command->arena, command->config, states, globs_of(command, patterns), &err);

    return or_fail(command, keys, &err);
}

void key_list(const struct report *report, const char *which)
{
    unsigned states = strcmp(which, "*") == 0 ? ALL_KEY_STATES : keyring_states_named(which);

    if (!states)
        command_misused(report->command,
                        "--list takes accepted, unaccepted, rejected, denied or all, not '%s'", which);
    report_print(report, "key", key_select(report->command, states, NULL), 0);
}

void key_print(const struct report *report, const char *patterns)
{
    const struct command *command = report->command;
    struct error err;
    struct value *keys = gate_is_entered()
                             ? key_ask_wheel(command, "print", globs_of(command, patterns), NULL)
                             : keyring_show(command->arena, command->config,
                                            key_select(command, ALL_KEY_STATES, patterns), NULL, &err);

    report_print(report, "key", or_fail(command, keys, &err), 0);
}

void key_finger(const struct report *report, const char *patterns)
{
    const struct command *command = report->command;
    struct error err;
    struct value *keys =
        gate_is_entered() ? key_ask_wheel(command, "finger", globs_of(command, patterns), NULL)
                          : keyring_fingerprints(command->arena, command->config, globs_of(command, patterns),
                                                 command->config->hash_type, &err);

    report_print(report, "key", or_fail(command, keys, &err), 0);
}
