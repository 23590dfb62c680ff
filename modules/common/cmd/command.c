#include "modules/common/cmd/command.h"

#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/encoding.h"
#include "common/base/log.h"
#include "common/base/utf8.h"
#include "common/format/shell.h"
#include "common/process/process.h"
#include "common/value/print.h"
#include "modules/common/cmd/environment.h"
#include "modules/common/cmd/permitted.h"

enum {
    MOST_LOGGED = 1 << 20, /* of each stream */
};

#define REPLACEMENT_CHARACTER 0xfffd

const char *command_shell(const struct call *call)
{
    const char *shell = call_cstring(call, "shell");

    if (!shell)
        shell = getenv("SHELL");
    return shell && *shell ? shell : "/bin/sh";
}

static const char *line_as_text(struct arena *arena, const struct value *line)
{
    struct buffer text = {0};

    if (line->type != VALUE_LIST)
        return value_str(arena, line);
    for (size_t i = 0; i < line->count; i++)
        buffer_printf(&text, "%s%s", i ? " " : "", value_str(arena, line->items[i]));
    return buffer_finish(&text, arena).data;
}

static const struct value *words_of(struct call *call, const struct cmd_spec *command)
{
    const struct value *line = command->line;
    bool is_list = line->type == VALUE_LIST;

    if (is_list && (line->count != 1 || !command->through_shell))
        return line;
    line = is_list ? line->items[0] : line;
    line = value_is_string(line) ? line : value_text(call->arena, value_str(call->arena, line));
    if (!command->through_shell)
        return shell_split(call->arena, line->text, call->err);

    struct value *words = value_list(call->arena);

    list_append_text(words, command_shell(call));
    list_append_text(words, "-c");
    list_append(words, line);
    return words;
}

static bool set_argv(struct call *call, const struct cmd_spec *command, struct process_spec *spec)
{
    const struct value *words = words_of(call, command);

    if (!words)
        return error_prefix(call->err, "cannot split the command");
    if (!words->count)
        return error_set(call->err, "the command is empty");

    const char **argv = arena_array(call->arena, words->count + 1, sizeof *argv);

    for (size_t i = 0; i < words->count; i++) {
        const struct value *word = words->items[i];

        argv[i] = value_is_string(word) ? value_cstring(word) : value_str(call->arena, word);
        if (!argv[i])
            return error_set(call->err, "the command holds a NUL");
    }
    spec->argv = argv;
    return true;
}

static bool is_dir(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Also sets `home`, of the user that the command runs as. */
static bool set_user(struct call *call, struct process_spec *spec, const char **home)
{
    const char *runas = call_runas(call);
    const struct passwd *user = runas ? getpwnam(runas) : NULL;

    spec->group = call_bytes(call, "group").len ? call_cstring(call, "group") : NULL;
    *home = runas ? NULL : getenv("HOME");
    if (runas && !user)
        return error_set(call->err, "User '%s' is not available", runas);
    if (!runas && (spec->group || !*home))
        user = getpwuid(geteuid());
    if (spec->group && !user)
        return error_set(call->err, "cannot change to group '%s': this user has no name", spec->group);
    if (runas || spec->group)
        spec->user = arena_copy(call->arena, bytes_of(user->pw_name));
    if (!*home)
        *home = user ? arena_copy(call->arena, bytes_of(user->pw_dir)) : "/";
    return true;
}

static bool set_cwd(struct call *call, const char *cwd, const char *home, struct process_spec *spec)
{
    if (!cwd || !*cwd)
        cwd = is_dir(home) && access(home, R_OK | X_OK) == 0 ? home : "/";
    spec->cwd = cwd;
    if (*cwd != '/' || !is_dir(cwd))
        return error_set(call->err, "cwd must be the absolute path of a directory, and '%s' is not", cwd);
    return true;
}

static bool set_umask(struct call *call, struct process_spec *spec)
{
    const char *digits = call_cstring(call, "umask");
    char *end;

    if (!digits)
        return true;

    unsigned long mask = strtoul(digits, &end, 8);

    spec->sets_umask = true;
    spec->umask = (mode_t)mask;
    return (*digits && !*end && mask <= ACCESSPERMS) || error_set(call->err, "Invalid umask: '%s'", digits);
}

/* On a command line, a newline is typed as \n. */
static struct bytes input_of(struct call *call)
{
    const struct value *given = call_given(call, "stdin");
    struct buffer input = {0};
    struct bytes line;

    if (!given)
        return BYTES("");

    struct bytes rest = value_is_string(given) ? given->text : bytes_of(value_str(call->arena, given));

    if (call_bool(call, "stdin_raw_newlines"))
        return rest;
    while (bytes_cut(rest, BYTES("\\n"), &line, &rest)) {
        buffer_add(&input, line);
        buffer_add_char(&input, '\n');
    }
    buffer_add(&input, line);
    return buffer_finish(&input, call->arena);
}

static bool make_spec(struct call *call, const struct cmd_spec *command, struct process_spec *spec)
{
    const char *shell = command_shell(call);
    const char *home;

    *spec = (struct process_spec){
        .input = input_of(call),
        .merge_output = command->merge_output,
        .timeout = call_number(call, "timeout"),
        .on_terminal = call_bool(call, "use_vt") && !command->background,
    };
    if (command->through_shell && !process_which(call->arena, shell, getenv("PATH")))
        return error_set(call->err, "The shell %s is not available", shell);
    if (!command_check_permitted(call, line_as_text(call->arena, command->line), command->through_shell) ||
        !set_argv(call, command, spec) || !set_user(call, spec, &home) ||
        !set_cwd(call, command->cwd, home, spec) || !set_umask(call, spec))
        return false;
    spec->env = environment_build(call, spec->user, home);
    return spec->env != NULL;
}

/* `output` is empty, or is the call's own, so that it can be cut short where it lies. */
static struct value *decoded(struct call *call, struct bytes output)
{
    struct buffer text = {0};
    uint32_t code_point;

    if (call_bool(call, "rstrip") && !call_bool(call, "use_vt")) /* as in Salt */
        output = bytes_trim_right(output);
    if (output.len && utf8_valid(output)) {
        ((char *)output.data)[output.len] = '\0';
        return value_string_in_place(call->arena, output);
    }
    while (output.len) {
        size_t size = utf8_decode(output, &code_point);

        utf8_encode(&text, size ? code_point : REPLACEMENT_CHARACTER);
        output = bytes_from(output, size ? size : 1);
    }
    return value_from_buffer(call->arena, &text);
}

/* A list, or text with commas between the items. */
static struct value *texts_of(struct call *call, const char *param)
{
    const struct value *given = call_given(call, param);
    struct value *texts = value_list(call->arena);

    for (size_t i = 0; value_is(given, VALUE_LIST) && i < given->count; i++)
        list_append_text(texts, value_str(call->arena, given->items[i]));

    struct bytes rest = bytes_of(given && given->type != VALUE_LIST ? value_str(call->arena, given) : "");
    struct bytes item;

    while (rest.len) {
        bytes_cut(rest, BYTES(","), &item, &rest);
        list_append(texts, value_string(call->arena, bytes_trim(item)));
    }
    return texts;
}

static bool holds_any(struct bytes output, const struct value *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        if (memmem(output.data, output.len, texts->items[i]->text.data, texts->items[i]->text.len))
            return true;
    }
    return false;
}

static int retcode_of(struct call *call, const struct process_result *ended)
{
    if (ended->timed_out)
        return 1;

    bool counts_as_success =
        list_contains(texts_of(call, "success_retcodes"), value_printf(call->arena, "%d", ended->status)) ||
        holds_any(ended->out, texts_of(call, "success_stdout")) ||
        holds_any(ended->err, texts_of(call, "success_stderr"));

    return counts_as_success ? 0 : ended->status;
}

static struct value *report(struct call *call, pid_t pid, const struct value *retcode, struct bytes out,
                            struct bytes errors)
{
    struct value *result = value_map(call->arena);
    bool hidden = call_bool(call, "hide_output");

    map_set_int(result, "pid", pid);
    map_set(result, "retcode", retcode);
    map_set(result, "stdout", decoded(call, hidden ? BYTES("") : out));
    map_set(result, "stderr", decoded(call, hidden ? BYTES("") : errors));
    return result;
}

/* Only the program, and not its arguments or the variables set before it, any of which may be secret. */
static const char *name_for_log(struct arena *arena, const struct value *line)
{
    const char *text = bytes_trim(bytes_of(line_as_text(arena, line))).data;

    return arena_copy(arena, (struct bytes){text, strcspn(text, " \t\n=")});
}

/* Whole lines only, since a secret that is cut in two would not be masked. */
static struct bytes last_lines(struct bytes output)
{
    struct bytes partial;
    struct bytes rest;

    if (output.len <= MOST_LOGGED)
        return output;
    return bytes_cut(bytes_from(output, output.len - MOST_LOGGED), BYTES("\n"), &partial, &rest) ? rest
                                                                                                 : BYTES("");
}

static void log_end(struct call *call, const char *name, enum log_level level, const struct value *result)
{
    static const char *const streams[] = {"stdout", "stderr"};

    if (level == LEVEL_QUIET)
        return;
    if (call->retcode)
        log_error("Command '%s' failed with return code: %d", name, call->retcode);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        struct bytes output = value_content(map_get(result, streams[i]));
        struct bytes shown = last_lines(output);

        if (shown.len < output.len)
            log_write(level, "%s, without its first %zu bytes: %.*s", streams[i], output.len - shown.len,
                      BYTES_ARGS(shown));
        else if (output.len)
            log_write(level, "%s: %.*s", streams[i], BYTES_ARGS(output));
    }
}

static void log_piece(void *level, struct bytes piece)
{
    log_write(*(enum log_level *)level, "%.*s", BYTES_ARGS(bytes_trim_right(piece)));
}

static bool recode(struct call *call, struct bytes *output)
{
    const char *encoding = call_cstring(call, "output_encoding");

    return !encoding || encoding_decode(call->arena, output, encoding, "replace", call->err);
}

static struct value *run_and_wait(struct call *call, const struct cmd_spec *command,
                                  const struct process_spec *spec, enum log_level level)
{
    struct process_result ended;

    if (!process_run(call->arena, spec, &ended, call->err) || !recode(call, &ended.out) ||
        !recode(call, &ended.err))
        return NULL;

    int retcode = retcode_of(call, &ended);

    if (ended.timed_out)
        ended.out = value_printf(call->arena, "%s : Timed out after %g seconds%s%s",
                                 line_as_text(call->arena, command->line), spec->timeout,
                                 ended.out.len ? "\n" : "", ended.out.data)
                        ->text;

    struct value *result = report(call, ended.pid, value_int(call->arena, retcode), ended.out, ended.err);

    call->retcode = call_bool(call, "ignore_retcode") ? 0 : retcode;
    log_end(call, name_for_log(call->arena, command->line), level,
            ended.timed_out || spec->watch ? NULL : result);
    return result;
}

struct value *command_run(struct call *call, const struct cmd_spec *command)
{
    struct process_spec spec;
    enum log_level level;
    pid_t pid;

    /* An unknown encoding is found out before the command has done anything. */
    if (!log_level_parse(call_cstring(call, "output_loglevel"), &level, call->err) ||
        !make_spec(call, command, &spec) || !recode(call, &BYTES("")))
        return NULL;
    if (spec.on_terminal && level != LEVEL_QUIET) {
        spec.watch = log_piece;
        spec.argument = &level;
    }
    if (level != LEVEL_QUIET)
        log_info("Executing command '%s' in directory '%s'", name_for_log(call->arena, command->line),
                 spec.cwd);
    if (!command->background)
        return run_and_wait(call, command, &spec, level);
    if (spec.timeout > 0)
        return call_refuse(call, "a command in the background cannot have a timeout");
    if (!process_start(call->arena, &spec, &pid, call->err))
        return NULL;
    return report(call, pid, value_null(), BYTES(""), BYTES(""));
}
