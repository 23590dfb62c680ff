#include "system/tool.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "system/config_get.h"
#include "system/systemd.h"

static const char *const *environment(struct arena *arena, const struct value *changes)
{
    size_t count = 0;

    while (environ[count])
        count++;

    const char **variables = arena_array(arena, count + changes->count + 1, sizeof *variables);
    const char **next = variables;

    for (size_t i = 0; i < count; i++) {
        if (!map_get_bytes(changes, (struct bytes){environ[i], strcspn(environ[i], "=")}))
            *next++ = environ[i];
    }
    for (size_t i = 0; i < changes->count; i++)
        *next++ = arena_printf(arena, "%s=%s", map_key_text(changes, i),
                               value_str(arena, changes->entries[i].value));
    return variables;
}

static const char *const *command_line(struct call *call, const struct tool *tool)
{
    struct value *words = value_list(call->arena);

    if (tool->outlives_minion && systemd_is_running() && geteuid() == 0 &&
        !str_is(config_get_text(call, "systemd.scope", "True"), "False"))
        STRLIST_ADD(words, "systemd-run", "--scope", "--quiet");
    list_extend(words, tool->words);

    const char **argv = arena_array(call->arena, words->count + 1, sizeof *argv);

    for (size_t i = 0; i < words->count; i++)
        argv[i] = strlist_at(words, i);
    return argv;
}

static const char *user_for(const struct call *call, const char *user)
{
    return user ? user : map_cstring(call->host->run.low, "runas");
}

bool tool_drops_root(const struct call *call, const char *user)
{
    const struct passwd *account = user_for(call, user) ? getpwnam(user_for(call, user)) : NULL;

    return account && account->pw_uid;
}

bool tool_check_path(struct call *call, const char *user, const char *path)
{
    return !path || tool_drops_root(call, user) || location_check(path, call->err);
}

bool tool_run(struct call *call, const struct tool *tool, struct process_result *result)
{
    const char *runas = user_for(call, tool->user);
    struct process_spec spec = {command_line(call, tool), .cwd = tool->cwd ? tool->cwd : "/",
                                .input = bytes_of(tool->input ? tool->input : ""), .timeout = tool->timeout,
                                .user = runas};
    struct value *variables = value_map(call->arena);
    const struct passwd *user = runas ? getpwnam(runas) : NULL;

    if (runas && !user)
        return error_set(call->err, "User '%s' is not available", runas);
    if (!tool_check_path(call, tool->user, tool->cwd))
        return false;
    if (user) {
        map_set_text(variables, "HOME", user->pw_dir);
        map_set_text(variables, "USER", user->pw_name);
        map_set_text(variables, "LOGNAME", user->pw_name);
        if (!tool->cwd && dir_exists(user->pw_dir))
            spec.cwd = map_cstring(variables, "HOME");
    }
    map_set_text(variables, "LC_ALL", "C");
    if (tool->env)
        map_update(variables, tool->env);
    spec.env = environment(call->arena, variables);
    /* Not its arguments, among which a URL may hold a password. */
    log_debug("%s runs %s", call->name, strlist_at(tool->words, 0));
    return process_run(call->arena, &spec, result, call->err);
}

const char *tool_output(struct call *call, const struct tool *tool)
{
    struct process_result result;

    if (!tool_run(call, tool, &result))
        return NULL;
    if (result.status == 0)
        return result.out.data;

    struct bytes said = bytes_trim(bytes_trim(result.err).len ? result.err : result.out);

    if (result.timed_out)
        error_format(call->err, "%s took more than %g seconds", strlist_at(tool->words, 0), tool->timeout);
    else if (said.len) /* The cause comes last. */
        error_format(call->err, "%s",
                     said.len < sizeof call->err->text
                         ? arena_copy(call->arena, said)
                         : arena_copy(call->arena, bytes_from(said, said.len - sizeof call->err->text / 2)));
    else
        error_format(call->err, "%s ended with status %d", strlist_at(tool->words, 0), result.status);
    return NULL;
}

struct value *tool_lines(struct call *call, const struct tool *tool)
{
    const char *output = tool_output(call, tool);

    return output ? strlist_split_at(call->arena, output, "\n") : NULL;
}

bool tool_exists(const struct call *call, const char *name)
{
    return process_which(call->arena, name, getenv("PATH")) != NULL;
}

bool tool_check_name(struct call *call, const char *name)
{
    if (*name && *name != '-' && !strpbrk(name, " \t\r\n"))
        return true;
    return error_set(call->err, "%s is not a valid name",
                     value_repr(call->arena, value_text(call->arena, name)));
}

bool tool_check_names(struct call *call, const struct value *names)
{
    for (size_t i = 0; i < names->count; i++) {
        if (!tool_check_name(call, strlist_at(names, i)))
            return false;
    }
    return true;
}
