/* The control socket's client. */
#include <ctype.h>
#include <stdlib.h>

#include "cli/common/report.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/config/companion.h"
#include "common/value/print.h"
#include "transport/ipc/ask.h"

static const double TIMEOUT = 30;

static const struct flag own_flags[] = {
    {"--master", NULL,
     "Speak to the master. Without any of these four: the master if it runs, or else the minion."},
    {"--minion", NULL, "Speak to the minion."},
    {"--api", NULL, "Speak to brine-api."},
    {"--syndic", NULL, "Speak to the syndic."},
    {0},
};

static const struct program program = {
    "brinectl", NULL, "[FLAGS] status | health | metrics | restart WORKER | reload | minions | masters",
    "Look into a running daemon, restart one of its workers, or have it read its configuration again.",
    (const struct flag *const[]){common_flags, own_flags, output_flags, NULL}};

static const char *cell_text(struct arena *arena, const struct value *cell)
{
    if (value_is(cell, VALUE_BOOL))
        return cell->boolean ? "yes" : "no";
    if (!value_is(cell, VALUE_MAP))
        return value_is_none(cell) ? "-" : value_str(arena, cell);

    struct buffer pairs = {0};

    for (size_t i = 0; i < cell->count; i++)
        buffer_printf(&pairs, "%s%s=%s", i ? " " : "", value_str(arena, cell->entries[i].key),
                      value_str(arena, cell->entries[i].value));
    return buffer_finish(&pairs, arena).data;
}

static void add_row(struct buffer *out, struct arena *arena, const struct value *row, const size_t *widths)
{
    for (size_t column = 0; column < row->count; column++) {
        const char *text = cell_text(arena, row->entries[column].value);

        buffer_add_text(out, text);
        buffer_repeat(out, ' ', widths[column] + 2 - utf8_length(bytes_of(text)));
    }
    out->len = bytes_trim_right(buffer_bytes(out)).len;
    buffer_add_char(out, '\n');
}

static struct value *headings_of(struct arena *arena, const struct value *row)
{
    struct value *headings = value_map(arena);

    for (size_t column = 0; column < row->count; column++) {
        char *heading = arena_copy(arena, row->entries[column].key->text);

        for (char *at = heading; *at; at++)
            *at = *at == '_' ? ' ' : (char)toupper((unsigned char)*at);
        map_set_text(headings, heading, heading);
    }
    return headings;
}

/* `rows` are maps with the same keys. */
static void add_table(struct buffer *out, struct arena *arena, const struct value *rows)
{
    struct value *all = value_list(arena);

    list_append(all, headings_of(arena, rows->items[0]));
    list_extend(all, rows);

    size_t *widths = arena_array(arena, rows->items[0]->count, sizeof *widths);

    for (size_t i = 0; i < all->count; i++) {
        for (size_t column = 0; column < all->items[i]->count; column++) {
            size_t width = utf8_length(bytes_of(cell_text(arena, all->items[i]->entries[column].value)));

            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    for (size_t i = 0; i < all->count; i++)
        add_row(out, arena, all->items[i], widths);
}

static void show_status(struct buffer *out, struct arena *arena, const struct value *status)
{
    buffer_printf(out, "brine-%s %s, process %s, up %s s\n\n", map_cstring(status, "role"),
                  map_cstring(status, "version"), value_str(arena, map_get(status, "pid")),
                  value_str(arena, map_get(status, "uptime")));
    add_table(out, arena, map_get(status, "workers"));
}

static void show_restart(struct buffer *out, struct arena *arena, const struct value *worker)
{
    buffer_printf(out, "%s is running again, as process %s\n", map_cstring(worker, "name"),
                  value_str(arena, map_get(worker, "pid")));
}

static void show_reload(struct buffer *out, struct arena *arena UNUSED, const struct value *result)
{
    const struct value *remarks = map_get(result, "remarks");

    buffer_add_text(out, "Reloaded.\n");
    for (size_t i = 0; i < remarks->count; i++)
        buffer_printf(out, "Note: %s\n", value_cstring(remarks->items[i]));
}

static void show_list(struct buffer *out, struct arena *arena, const struct value *rows)
{
    if (rows->count)
        add_table(out, arena, rows);
    else
        buffer_add_text(out, "None.\n");
}

static void show_text(struct buffer *out, struct arena *arena UNUSED, const struct value *text)
{
    buffer_printf(out, "%.*s\n", BYTES_ARGS(bytes_trim_right(value_content(text))));
}

/* Each is named by its flag. */
static const struct daemon_flag {
    const char *name;
    enum role role;
    enum companion companion;
} addressees[] = {
    {"master", ROLE_MASTER},
    {"minion", ROLE_MINION},
    {"api", ROLE_MASTER, COMPANION_API},
    {"syndic", ROLE_MINION, COMPANION_SYNDIC},
};

static const struct control_action {
    const char *name;
    const char *argument;
    void (*show)(struct buffer *out, struct arena *arena, const struct value *result);
    const char *only_for[2]; /* the daemons that answer it, the usual one first; none for all */
} actions[] = {
    {"status", NULL, show_status},
    {"health", NULL, show_text},
    {"metrics", NULL, show_text},
    {"restart", "worker", show_restart},
    {"reload", NULL, show_reload},
    {"minions", NULL, show_list, {"master", "master"}},
    {"masters", NULL, show_list, {"minion", "syndic"}},
};

static const struct control_action *choose_action(const struct command *command)
{
    const struct value *words = command->words;

    if (!words->count)
        command_misused(command, "what should it do?");
    for (const struct control_action *action = actions; action < actions + COUNT_OF(actions); action++) {
        if (!value_is_text(words->items[0], action->name))
            continue;
        if (words->count != (action->argument ? 2U : 1U))
            command_misused(command, "%s takes %s", action->name,
                            action->argument ? "one worker's name" : "no argument");
        return action;
    }
    command_misused(command, "there is no command '%s'", value_cstring(words->items[0]));
}

static void load_config_of(struct command *command, const char *name)
{
    const struct daemon_flag *addressee = addressees;

    while (strcmp(addressee->name, name) != 0)
        addressee++;
    command->companion = addressee->companion;
    command_load_config(command, addressee->role, false);
}

static void choose_daemon(struct command *command, const struct control_action *action)
{
    const char *const *only_for = action->only_for;
    const char *name = NULL;

    for (size_t i = 0; i < COUNT_OF(addressees); i++) {
        if (name && command_has(command, addressees[i].name))
            command_misused(command, "give --%s or --%s, not both", name, addressees[i].name);
        name = command_has(command, addressees[i].name) ? addressees[i].name : name;
    }
    if (name && only_for[0] && strcmp(name, only_for[0]) != 0 && strcmp(name, only_for[1]) != 0)
        command_misused(command, "only a %s answers '%s'", only_for[0], action->name);
    name = name ? name : only_for[0];
    load_config_of(command, name ? name : "master");
    if (!name && !file_exists(endpoint_path(command->arena, command->config, ENDPOINT_CONTROL)))
        load_config_of(command, "minion");
}

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);
    const struct control_action *action = choose_action(command);
    struct value *body = value_map(command->arena);
    struct error err;

    choose_daemon(command, action);
    if (action->argument)
        map_set(body, action->argument, command->words->items[1]);

    struct report report = report_open(command);
    const struct value *result =
        ipc_ask(command->arena, command->config, ENDPOINT_CONTROL, action->name, body, TIMEOUT, &err);
    struct buffer text = {0};

    if (!result && ipc_nobody_listens(&err))
        command_fail(command, "no %s is running: %s", daemon_name(command->config), err.text);
    if (!result)
        command_fail(command, "%s", err.text);
    if (!command_has(command, "out")) {
        action->show(&text, command->arena, result);
        text.len--; /* the outputter ends the last line, and keeps minions' names from driving the terminal */
        report.outputter = "txt";
        result = value_from_buffer(command->arena, &text);
    }
    report_print(&report, NULL, result, 0);
    command_exit(command, EXIT_SUCCESS);
}
