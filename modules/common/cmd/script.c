#include "modules/common/cmd/script.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/shell.h"
#include "common/value/print.h"
#include "modules/common/cmd/command.h"
#include "modules/common/cmd/template.h"

static bool hand_over(struct call *call, int fd)
{
    const char *runas = call_runas(call);
    const struct passwd *user = runas ? getpwnam(runas) : NULL;

    return fchmod(fd, S_IRUSR | S_IXUSR) == 0 && (!user || fchown(fd, user->pw_uid, (gid_t)-1) == 0);
}

/* The path of a new file that only the command's user can read. */
static const char *write_private(struct call *call, const char *dir, const char *suffix, struct bytes code)
{
    if (!dir)
        dir = getenv("TMPDIR");

    char *path = arena_printf(call->arena, "%s/brine.XXXXXX%s", dir && *dir ? dir : P_tmpdir, suffix);

    if (!location_check(path, call->err))
        return NULL;

    int fd = mkostemps(path, (int)strlen(suffix), O_CLOEXEC);
    bool ok = (fd != -1 && write_all(fd, code) && hand_over(call, fd)) ||
              error_errno(call->err, "cannot write %s", path);

    if (fd != -1)
        close(fd);
    if (fd != -1 && !ok)
        file_remove(path, &(struct error){0});
    return ok ? path : NULL;
}

/* Runs `words`, then removes `path`. In the background, a shell stays behind to remove it. */
static struct value *run_and_remove(struct call *call, const char *path, const struct value *words)
{
    struct value *line = value_list(call->arena);
    struct cmd_spec command = {line, call_cstring(call, "cwd"), .background = call_bool(call, "bg")};

    if (command.background) {
        list_append_text(line, "/bin/sh");
        list_append_text(line, "-c");
        list_append_text(line, "\"$@\"; rm -f -- \"$0\"");
        list_append_text(line, path);
    }
    list_extend(line, words);

    struct value *result = command_run(call, &command);

    if (!result || !command.background)
        file_remove(path, &(struct error){0});
    return result;
}

struct value *script_run_code(struct call *call)
{
    const char *path = write_private(call, NULL, "", call_bytes(call, "code"));
    struct value *words = value_list(call->arena);

    if (!path)
        return NULL;
    list_append(words, call_value(call, "lang"));
    list_append_text(words, path);
    list_extend(words, call_value(call, "args"));
    return run_and_remove(call, path, words);
}

static struct value *not_fetched(struct call *call)
{
    struct value *result = value_map(call->arena);

    map_set_int(result, "pid", 0);
    map_set_int(result, "retcode", 1);
    map_set_text(result, "stdout", "");
    map_set_text(result, "stderr", "");
    map_set(result, "cache_error", value_bool(true));
    call->retcode = 1;
    return result;
}

/* The path of the cached copy, or a false value if there is no such file. */
static struct value *fetch(struct call *call)
{
    struct value *args = value_list(call->arena);

    list_append(args, call_value(call, "source"));
    if (call_given(call, "saltenv"))
        list_append(args, call_value(call, "saltenv"));
    return call_other(call, "cp.cache_file", args, NULL);
}

static const char *extension_of(struct arena *arena, const char *path)
{
    const char *dot = strrchr(basename(path), '.');

    return dot ? arena_copy(arena, (struct bytes){dot, strcspn(dot, "?")}) : "";
}

static const struct value *arguments_of(struct call *call)
{
    const struct value *given = call_value(call, "args");

    if (given->type == VALUE_LIST)
        return given;
    return shell_split(call->arena, bytes_of(value_is_none(given) ? "" : value_str(call->arena, given)),
                       call->err);
}

static const struct value *variables_of(struct call *call)
{
    struct value *variables = value_copy(call->arena, call_value(call, "variables"));

    if (call_given(call, "context"))
        map_update(variables, call_value(call, "context"));
    return variables;
}

struct value *script_run_source(struct call *call)
{
    const struct value *arguments = arguments_of(call);
    const struct value *cached = arguments ? fetch(call) : NULL;
    struct bytes code;

    if (!cached)
        return NULL;
    if (!value_truthy(cached) || !value_cstring(cached))
        return not_fetched(call);
    if (!file_read_guarded(call->arena, value_cstring(cached), &code, call->err) ||
        !template_apply(call, call_cstring(call, "source"), variables_of(call), &code))
        return NULL;

    const char *extension = extension_of(call->arena, call_cstring(call, "source"));
    const char *path = write_private(call, call_cstring(call, "cwd"), extension, code);
    struct value *words = value_list(call->arena);

    if (!path)
        return NULL;
    if (!bytes_starts_with(code, BYTES("#!")) && !bytes_has_nul(code))
        list_append_text(words, command_shell(call));
    list_append_text(words, path);
    list_extend(words, arguments);
    return run_and_remove(call, path, words);
}
