/* The execution module cmd: commands. */
#include <errno.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/process/process.h"
#include "common/value/print.h"
#include "modules/common/cmd/command.h"
#include "modules/common/cmd/script.h"
#include "modules/common/cmd/template.h"

/* What a template builds from data is not handed to a shell unless it asks for one. */
static bool wants_shell(const struct call *call)
{
    if (call_given(call, "python_shell"))
        return call_bool(call, "python_shell");
    return call->direct || !call->host->config->cmd_safe;
}

static const struct value *rendered(struct call *call, const char *param)
{
    const struct value *given = call_value(call, param);
    struct bytes text = value_content(given);

    if (!value_is_string(given))
        return given;
    return template_apply(call, param, NULL, &text) ? value_string(call->arena, text) : NULL;
}

static struct value *run_line(struct call *call, bool merge_output, bool background)
{
    const struct value *line = rendered(call, "cmd");
    const struct value *cwd = line ? rendered(call, "cwd") : NULL;
    struct cmd_spec command = {line, value_cstring(cwd), wants_shell(call), merge_output,
                               background || call_bool(call, "bg")};

    return cwd ? command_run(call, &command) : NULL;
}

static struct value *cmd_run_all(struct call *call)
{
    return run_line(call, call_bool(call, "redirect_stderr"), false);
}

static struct value *cmd_run(struct call *call)
{
    const struct value *result = cmd_run_all(call);

    if (result && call->retcode && call_bool(call, "raise_err"))
        return call_fail(call, "%s", value_str(call->arena, map_get(result, "stdout")));
    return map_get(result, "stdout");
}

static struct value *cmd_run_stdout(struct call *call)
{
    return map_get(run_line(call, false, false), "stdout");
}

static struct value *cmd_run_stderr(struct call *call)
{
    return map_get(run_line(call, false, false), "stderr");
}

static struct value *cmd_retcode(struct call *call)
{
    return map_get(run_line(call, true, false), "retcode");
}

static struct value *cmd_run_bg(struct call *call)
{
    const struct value *started = run_line(call, false, true);
    struct value *result = value_map(call->arena);

    if (!started)
        return NULL;
    map_set(result, "pid", map_get(started, "pid"));
    return result;
}

static struct value *cmd_script_retcode(struct call *call)
{
    return map_get(script_run_source(call), "retcode");
}

static struct value *cmd_exec_code(struct call *call)
{
    return map_get(script_run_code(call), "stdout");
}

static struct value *path_of(struct arena *arena, const struct value *program)
{
    const char *path = process_which(arena, value_str(arena, program), getenv("PATH"));

    return path ? value_text(arena, path) : value_null();
}

static struct value *cmd_which(struct call *call)
{
    return path_of(call->arena, call_value(call, "cmd"));
}

static struct value *cmd_has_exec(struct call *call)
{
    return value_bool(!value_is_none(cmd_which(call)));
}

static struct value *cmd_which_bin(struct call *call)
{
    const struct value *programs = call_value(call, "cmds");
    struct value *path = value_null();

    for (size_t i = 0; i < programs->count && value_is_none(path); i++)
        path = path_of(call->arena, programs->items[i]);
    return path;
}

static struct value *cmd_shells(struct call *call)
{
    struct value *shells = value_list(call->arena);
    struct bytes rest;
    struct bytes line;

    if (!file_read(call->arena, "/etc/shells", &rest, call->err))
        return call->err->code == ENOENT ? shells : NULL;
    while (utf8_take_line(&rest, &line)) {
        line = bytes_trim(line);
        if (line.len && line.data[0] != '#')
            list_append(shells, value_string(call->arena, line));
    }
    return shells;
}

/* clang-format off */
#define CWD OPTIONAL("cwd", PARAM_CSTRING, "None")
#define STDIN SECRET("stdin", PARAM_ANY, "None")
#define PYTHON_SHELL(fallback) OPTIONAL("python_shell", PARAM_BOOL, fallback)
#define TEMPLATE(fallback) OPTIONAL("template", PARAM_CSTRING, fallback)
#define REDIRECT_STDERR(fallback) OPTIONAL("redirect_stderr", PARAM_BOOL, fallback)
#define RAISE_ERR OPTIONAL("raise_err", PARAM_BOOL, "False")

#define LINE_PARAMS(shell_fallback)                                                             \
    SECRET("cmd", PARAM_ANY, NULL), CWD, STDIN, COMMAND_IDENTITY, PYTHON_SHELL(shell_fallback), \
    COMMAND_OPTIONS, TEMPLATE("None"), STRAY_KEYWORDS
#define SCRIPT_PARAMS(template_fallback)                                                        \
    REQUIRED("source", PARAM_CSTRING), SECRET("args", PARAM_ANY, "None"), CWD, STDIN,           \
    COMMAND_IDENTITY, PYTHON_SHELL("None"), COMMAND_OPTIONS, TEMPLATE(template_fallback), OPTIONAL("context", PARAM_MAP, "None"), KWARGS("variables")
/* clang-format on */

static const struct param line_params[] = {LINE_PARAMS("None"), {0}};
static const struct param code_params[] = {
    REQUIRED("lang", PARAM_CSTRING),
    SECRET("code", PARAM_STRING, NULL),
    CWD,
    SECRET("args", PARAM_LIST, "[]"),
    STDIN,
    COMMAND_IDENTITY,
    COMMAND_OPTIONS,
    STRAY_KEYWORDS,
    {0},
};

static const struct function functions[] = {
    {"run", cmd_run, PARAMS(LINE_PARAMS("None"), REDIRECT_STDERR("True"), RAISE_ERR),
     "Run a command and return its output. From a template, it gets a shell only with python_shell=True."},
    {"shell", cmd_run, PARAMS(LINE_PARAMS("True"), REDIRECT_STDERR("True"), RAISE_ERR),
     "Run a command through a shell and return its output."},
    {"run_all", cmd_run_all, PARAMS(LINE_PARAMS("None"), REDIRECT_STDERR("False")),
     "Run a command and return its pid, retcode, stdout and stderr."},
    {"run_stdout", cmd_run_stdout, line_params, "Run a command and return its standard output."},
    {"run_stderr", cmd_run_stderr, line_params, "Run a command and return its standard error."},
    {"retcode", cmd_retcode, line_params, "Run a command and return its exit code."},
    {"run_bg", cmd_run_bg, line_params, "Start a command, and return its pid without waiting."},
    {"script", script_run_source, PARAMS(SCRIPT_PARAMS("None")),
     "Fetch a script and run it, as run_all does. Further keywords are the template's variables."},
    {"script_retcode", cmd_script_retcode, PARAMS(SCRIPT_PARAMS("'jinja'")),
     "Fetch a script, run it and return its exit code."},
    {"exec_code", cmd_exec_code, code_params,
     "Run code with the interpreter lang, and return its standard output."},
    {"exec_code_all", script_run_code, code_params, "Run code with the interpreter lang, as run_all does."},
    {"which", cmd_which, PARAMS(REQUIRED("cmd", PARAM_CSTRING)), "Return the path of a program, or None."},
    {"which_bin", cmd_which_bin, PARAMS(REQUIRED("cmds", PARAM_LIST)),
     "Return the path of the first of these programs that is installed, or None."},
    {"has_exec", cmd_has_exec, PARAMS(REQUIRED("cmd", PARAM_CSTRING)),
     "Return whether a program is installed."},
    {"shells", cmd_shells, NO_PARAMS, "List the shells in /etc/shells."},
    {0},
};

const struct module exec_cmd = {"cmd", functions};
