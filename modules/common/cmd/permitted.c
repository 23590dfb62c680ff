#include "modules/common/cmd/permitted.h"

#include <ctype.h>

#include "common/format/shell.h"
#include "common/pattern/glob.h"
#include "common/registry/limits.h"
#include "common/value/print.h"
#include "common/value/strlist.h"
#include "system/config_get.h"

#define NOT_PERMITTED "The command \"%s\" is not permitted by cmd_whitelist_glob or cmd_blacklist_glob"

static struct value *as_list(struct arena *arena, const struct value *items)
{
    struct value *list = value_list(arena);

    if (value_is(items, VALUE_LIST))
        list_extend(list, items);
    else if (items)
        list_append(list, items);
    return list;
}

/*
 * The characters with which a shell starts another command or opens a file. A line's end counts within quotes
 * too, since those may be in a comment.
 */
static const char *operators_of(struct arena *arena, const char *line)
{
    struct buffer operators = {0};
    char quote = '\0';

    for (; *line; line++) {
        bool expands = *line == '`' || (*line == '$' && !isalpha((unsigned char)line[1]));

        if (*line == '\n' || (expands && quote != '\'') || (!quote && strchr(";&|<>()", *line)))
            buffer_add_char(&operators, *line);
        else if (*line == '\\' && quote != '\'' && line[1] && line[1] != '\n')
            line++;
        else if (*line == quote)
            quote = '\0';
        else if (!quote && strchr("'\"", *line))
            quote = *line;
    }
    return buffer_finish(&operators, arena).data;
}

static bool sets_more_than_a_locale(struct arena *arena, const struct value *env)
{
    const struct value *maps = as_list(arena, env);

    for (size_t i = 0; i < maps->count; i++) {
        for (size_t j = 0; maps->items[i]->type == VALUE_MAP && j < maps->items[i]->count; j++) {
            struct bytes name = value_content(maps->items[i]->entries[j].key);

            if (!bytes_is(name, "LANG") && !bytes_is(name, "TZ") && !bytes_starts_with(name, BYTES("LC_")))
                return true;
        }
    }
    return false;
}

/* The argument, if any, with which the same line could run another program. */
static const char *argument_that_redirects(struct call *call, const struct host *host)
{
    const char *shell = value_cstring(call_if_declared(call, "shell"));

    if (shell && !str_is(shell, "/bin/sh") && !str_is(shell, "/bin/bash") &&
        !value_is_text(map_get(host->grains, "shell"), shell))
        return "shell";
    if (value_content(call_if_declared(call, "prepend_path")).len)
        return "prepend_path";
    return sets_more_than_a_locale(call->arena, call_if_declared(call, "env")) ? "env" : NULL;
}

/* An empty whitelist counts too, and allows nothing. */
static const struct value *whitelist_of(const struct host *host)
{
    const struct value *places[] = {host->config->values, host->grains, host->pillar};
    const struct value *found = config_get_truthy(host, "cmd_whitelist_glob");

    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        if (value_is(map_get(places[i], "cmd_whitelist_glob"), VALUE_LIST))
            found = map_get(places[i], "cmd_whitelist_glob");
    }
    return found;
}

/* A wildcard stands for arguments, and not for further commands; but a lone one allows anything. */
static bool check_whitelist(struct call *call, const struct host *host, const struct value *globs,
                            const char *line, bool through_shell)
{
    struct arena *arena = call->arena;
    const char *argument = argument_that_redirects(call, host);
    const char *why = "";

    for (size_t i = 0; i < globs->count; i++) {
        const char *glob = value_str(arena, globs->items[i]);

        if (str_is(glob, "*"))
            return true;
        if (!glob_matches(bytes_of(glob), bytes_of(line)))
            continue;
        if (argument)
            why = arena_printf(arena, ": cmd_whitelist_glob allows no such '%s'", argument);
        else if (through_shell && !str_is(operators_of(arena, glob), operators_of(arena, line)))
            why = ": a wildcard in cmd_whitelist_glob does not stand for a shell's operators";
        else
            return true;
    }
    return error_set(call->err, NOT_PERMITTED "%s", line, why);
}

bool command_check_permitted(struct call *call, const char *line, bool through_shell)
{
    const struct host *host = call->host->caller ? call->host->caller : call->host;

    if (!call->direct && !host->caller)
        return true;

    const struct value *denied = as_list(call->arena, config_get_truthy(host, "cmd_blacklist_glob"));
    const struct value *allowed = whitelist_of(host);

    for (size_t i = 0; i < denied->count; i++) {
        if (glob_matches(bytes_of(value_str(call->arena, denied->items[i])), bytes_of(line)))
            return error_set(call->err, NOT_PERMITTED, line);
    }
    return (!allowed || check_whitelist(call, host, as_list(call->arena, allowed), line, through_shell)) &&
           limits_admit(host, call->name, call->err);
}

struct value *command_split_permitted(struct call *call, const char *param)
{
    struct bytes line = call_bytes(call, param);

    return !line.len || command_check_permitted(call, line.data, false)
               ? shell_split(call->arena, line, call->err)
               : NULL;
}
