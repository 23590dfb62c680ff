#include "modules/common/cmd/environment.h"

#include <unistd.h>

#include "common/base/log.h"
#include "common/process/process.h"
#include "common/value/print.h"
#include "modules/common/cmd/command.h"

#define LOGIN_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
    LOGIN_SECONDS = 10,
};

/* Set to C, so that a command's output reads the same on every minion. */
static const char *const locale_variables[] = {
    "LC_CTYPE",       "LC_NUMERIC",        "LC_TIME",  "LC_COLLATE", "LC_MONETARY",
    "LC_MESSAGES",    "LC_PAPER",          "LC_NAME",  "LC_ADDRESS", "LC_TELEPHONE",
    "LC_MEASUREMENT", "LC_IDENTIFICATION", "LANGUAGE",
};

static void add_assignment(struct value *variables, struct bytes assignment)
{
    struct bytes name;
    struct bytes text;

    if (bytes_cut(assignment, BYTES("="), &name, &text))
        map_put(variables, value_string(variables->arena, name), value_string(variables->arena, text));
}

static const char *const *as_assignments(struct arena *arena, const struct value *variables)
{
    const char **assignments = arena_array(arena, variables->count + 1, sizeof *assignments);

    for (size_t i = 0; i < variables->count; i++)
        assignments[i] = arena_printf(arena, "%s=%s", variables->entries[i].key->text.data,
                                      variables->entries[i].value->text.data);
    return assignments;
}

/* The profile's own output comes before the first NUL. A profile that ends the shell sets no variables. */
static bool add_login(struct call *call, struct value *variables, const char *user, const char *home)
{
    struct value *login = value_map(call->arena);
    const char *argv[] = {command_shell(call), "-l", "-c", "printf '\\0'; exec env -0", NULL};
    struct process_spec spec = {argv, .cwd = "/", .timeout = LOGIN_SECONDS, .user = user};
    struct process_result result;
    struct bytes rest;
    struct bytes assignment;

    map_set_text(login, "HOME", home);
    map_set_text(login, "USER", user);
    map_set_text(login, "LOGNAME", user);
    map_set_text(login, "SHELL", argv[0]);
    map_set_text(login, "PATH", LOGIN_PATH);
    spec.env = as_assignments(call->arena, login);
    if (!process_run(call->arena, &spec, &result, call->err))
        return false;
    if (result.timed_out)
        return error_set(call->err, "the login shell of user '%s' did not give its environment in %d seconds",
                         user, LOGIN_SECONDS);
    if (!bytes_cut(result.out, BYTES("\0"), &assignment, &rest))
        log_warning("The login shell of user '%s' gives no environment: %s", user, result.err.data);
    while (bytes_cut(rest, BYTES("\0"), &assignment, &rest))
        add_assignment(login, assignment);
    map_remove(login, "PWD");
    map_update(variables, login);
    return true;
}

static bool add_map(struct call *call, struct value *variables, const struct value *given)
{
    if (given->type != VALUE_MAP)
        return error_set(call->err, "env must be a dictionary, or a list of dictionaries");
    for (size_t i = 0; i < given->count; i++) {
        const char *name = value_str(call->arena, given->entries[i].key);
        const struct value *setting = given->entries[i].value;

        if (!*name || strchr(name, '=') || bytes_has_nul(value_content(setting)))
            return error_set(call->err, "env: the name or the value of variable %zu cannot be used", i + 1);
        map_set_text(variables, name, value_is_none(setting) ? "" : value_str(call->arena, setting));
    }
    return true;
}

static bool add_given(struct call *call, struct value *variables)
{
    const struct value *given = call_value(call, "env");

    if (given->type != VALUE_LIST)
        return !value_truthy(given) || add_map(call, variables, given);
    for (size_t i = 0; i < given->count; i++) {
        if (!add_map(call, variables, given->items[i]))
            return false;
    }
    return true;
}

const char *const *environment_build(struct call *call, const char *user, const char *home)
{
    struct value *variables = value_map(call->arena);
    const char *prepend = call_cstring(call, "prepend_path");

    for (char **own = environ; *own && !call_bool(call, "clean_env"); own++)
        add_assignment(variables, bytes_of(*own));
    map_remove(variables, "NOTIFY_SOCKET"); /* systemd would take the command's messages for the minion's */
    for (size_t i = 0; i < COUNT_OF(locale_variables) && call_bool(call, "reset_system_locale"); i++)
        map_set_text(variables, locale_variables[i], "C");
    if ((user && !add_login(call, variables, user, home)) || !add_given(call, variables))
        return NULL;

    const char *path = map_cstring(variables, "PATH");

    if (prepend && *prepend)
        map_set_text(variables, "PATH", path ? arena_printf(call->arena, "%s:%s", prepend, path) : prepend);
    return as_assignments(call->arena, variables);
}
