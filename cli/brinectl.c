/* The control socket's client. */
#include <ctype.h>
#include <stdlib.h>

#include "cli/common/report.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/value/print.h"
#include "transport/ipc/ask.h"

static const double PATIENCE = 30;

static const struct flag own_flags[] = {
    {"--master", NULL,
     "Speak to the master. Without this or --minion: the master if it runs, or else the minion."},
    {"--minion", NULL, "Speak to the minion."},
    {0},
};

static const struct program program = {
    "brinectl", NULL, "[FLAGS] status | restart WORKER | reload | minions | masters",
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

static const struct action {
    const char *name;
    const char *argument;
    const char *only_role;
    void (*show)(struct buffer *out, struct arena *arena, const struct value *result);
} actions[] = {
    {"status", NULL, NULL, show_status},    {"restart", "worker", NULL, show_restart},
    {"reload", NULL, NULL, show_reload},    {"minions", NULL, "master", show_list},
    {"masters", NULL, "minion", show_list},
};

static const struct action *choose_action(const struct command *command)
{
    const struct value *words = command->words;

    if (!words->count)
        command_misused(command, "what should it do?");
    for (const struct action *action = actions; action < actions + COUNT_OF(actions); action++) {
        if (!value_is_text(words->items[0], action->name))
            continue;
        if (words->count != (action->argument ? 2U : 1U))
            command_misused(command, "%s takes %s", action->name,
                            action->argument ? "one worker's name" : "no argument");
        return action;
    }
    command_misused(command, "there is no command '%s'", value_cstring(words->items[0]));
}

static void choose_daemon(struct command *command, const struct action *action)
{
    bool master = command_has(command, "master");
    bool minion = command_has(command, "minion");

    if (master && minion)
        command_misused(command, "give --master or --minion, not both");
    if (action->only_role && (master || minion) && !command_has(command, action->only_role))
        command_misused(command, "only a %s answers '%s'", action->only_role, action->name);
    if (action->only_role) {
        master = strcmp(action->only_role, "master") == 0;
        minion = !master;
    }
    if (!minion)
        command_load_config(command, ROLE_MASTER, false);
    if (minion || (!master && !file_exists(endpoint_path(command->arena, command->config, ENDPOINT_CONTROL))))
        command_load_config(command, ROLE_MINION, false);
}

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);
    const struct action *action = choose_action(command);
    struct value *body = value_map(command->arena);
    struct error err;

    choose_daemon(command, action);
    if (action->argument)
        map_set(body, action->argument, command->words->items[1]);

    struct report report = report_open(command);
    const struct value *result =
        ipc_ask(command->arena, command->config, ENDPOINT_CONTROL, action->name, body, PATIENCE, &err);
    struct buffer text = {0};

    if (!result && ipc_nobody_listens(&err))
        command_fail(command, "no %s is running: %s", role_name(command->config->role), err.text);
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
