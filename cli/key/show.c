/* Finding and showing keys. */
#include "cli/key/key.h"
#include "common/base/file.h"
#include "common/pattern/glob.h"
#include "crypto/keypair.h"

static bool any_matches(const char *patterns, struct bytes name)
{
    for (struct bytes pattern, rest = bytes_of(patterns); rest.len;) {
        bytes_cut(rest, BYTES(","), &pattern, &rest);
        if (glob_matches(pattern, name))
            return true;
    }
    return false;
}

struct value *key_select(const struct command *command, unsigned states, const char *patterns)
{
    struct value *selected = value_map(command->arena);
    struct error err;

    for (int state = 0; state < KEY_STATE_COUNT; state++) {
        if (!(states & KEY_BIT(state)))
            continue;

        const struct value *all = keys_list(command->arena, command->config, state, &err);
        struct value *ids = value_list(command->arena);

        if (!all)
            command_fail(command, "%s", err.text);
        for (size_t i = 0; i < all->count; i++) {
            if (!patterns || any_matches(patterns, all->items[i]->text))
                list_append(ids, all->items[i]);
        }
        list_sort(ids);
        if (ids->count || !patterns)
            map_set(selected, keys_folder_name(state), ids);
    }
    return selected;
}

void key_list(const struct report *report, const char *which)
{
    static const struct {
        const char *prefix;
        unsigned states;
    } names[] = {
        {"acc", KEY_BIT(KEY_ACCEPTED)}, {"pre", KEY_BIT(KEY_PENDING)}, {"un", KEY_BIT(KEY_PENDING)},
        {"rej", KEY_BIT(KEY_REJECTED)}, {"den", KEY_BIT(KEY_DENIED)},  {"all", ALL_KEY_STATES},
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(which, "*") == 0 ? names[i].states == ALL_KEY_STATES
                                    : bytes_starts_with(bytes_of(which), bytes_of(names[i].prefix))) {
            report_print(report, "key", key_select(report->command, names[i].states, NULL), 0);
            return;
        }
    }
    command_misused(report->command, "--list takes accepted, unaccepted, rejected, denied or all, not '%s'",
                    which);
}

typedef struct value *key_form(const struct command *command, struct bytes pem);

static struct value *as_text(const struct command *command, struct bytes pem)
{
    return value_printf(command->arena, "%s\n", pem.data);
}

static struct value *as_fingerprint(const struct command *command, struct bytes pem)
{
    struct error err;
    const char *finger = pem_fingerprint(command->arena, pem, command->config->hash_type, &err);

    if (!finger)
        command_fail(command, "%s", err.text);
    return value_text(command->arena, finger);
}

static void add_form(const struct command *command, struct value *forms, const char *folder, const char *name,
                     key_form *form)
{
    struct bytes pem;
    struct error err;

    if (!pem_read(command->arena, path_join(command->arena, folder, name), &pem, &err))
        command_fail(command, "%s", err.text);
    map_set(forms, name, form(command, pem));
}

static struct value *forms_of_minions(const struct command *command, const char *patterns, key_form *form)
{
    struct value *selected = key_select(command, ALL_KEY_STATES, patterns);

    for (size_t i = 0; i < selected->count; i++) {
        const char *folder =
            path_join(command->arena, command->config->pki_dir, value_cstring(selected->entries[i].key));
        const struct value *ids = selected->entries[i].value;
        struct value *forms = value_map(command->arena);

        for (size_t each = 0; each < ids->count; each++)
            add_form(command, forms, folder, value_cstring(ids->items[each]), form);
        selected->entries[i].value = forms;
    }
    return selected;
}

void key_print(const struct report *report, const char *patterns)
{
    report_print(report, "key", forms_of_minions(report->command, patterns, as_text), 0);
}

void key_finger(const struct report *report, const char *patterns)
{
    static const char *const own_files[] = {"master.pem", "master.pub"};
    const struct command *command = report->command;
    const char *folder = command->config->pki_dir;
    struct value *own = value_map(command->arena);
    struct value *all = value_map(command->arena);

    for (size_t i = 0; i < COUNT_OF(own_files); i++) {
        if (any_matches(patterns, bytes_of(own_files[i])) &&
            file_exists(path_join(command->arena, folder, own_files[i])))
            add_form(command, own, folder, own_files[i], as_fingerprint);
    }
    if (own->count)
        map_set(all, "local", own);
    map_update(all, forms_of_minions(command, patterns, as_fingerprint));
    report_print(report, "key", all, 0);
}
