/* The execution module virtualenv: Python's virtual environments. */
#include "common/base/file.h"
#include "system/config_get.h"
#include "system/tool.h"

static struct value *venv_command(struct call *call, const char *program, const char *python)
{
    if (call_bool(call, "extra_search_dir"))
        return call_fail(call, "extra_search_dir needs the program virtualenv, and not Python's venv");
    if (program && python)
        return call_fail(call, "Name the Python in venv_bin or in python, and not in both");
    if (program)
        python = program;
    return STRLIST(call->arena, python ? python : call->host->config->python_executable, "-m", "venv",
                   call_bool(call, "upgrade") ? "--upgrade" : NULL,
                   call_bool(call, "symlinks") ? "--symlinks" : NULL);
}

static struct value *virtualenv_command(struct call *call, const char *program, const char *python)
{
    const struct value *dirs = argument_strlist(call, "extra_search_dir");
    struct value *words = STRLIST(call->arena, program ? program : "virtualenv");

    if (call_given(call, "upgrade") || call_given(call, "symlinks"))
        return call_fail(call, "upgrade and symlinks need Python's venv, and not the program virtualenv");
    strlist_add_option(words, "--python", python);
    for (size_t i = 0; i < dirs->count; i++)
        STRLIST_ADD(words, "--extra-search-dir", strlist_at(dirs, i));
    if (call_given(call, "never_download"))
        STRLIST_ADD(words, call_bool(call, "never_download") ? "--never-download" : "--download");
    return words;
}

/* Without the program virtualenv, Python's own venv does the same. */
static struct value *command_of(struct call *call)
{
    const char *program = call_bool(call, "venv_bin") ? argument_text(call, "venv_bin")
                                                      : config_get_text(call, "venv_bin", NULL);
    const char *python = argument_text(call, "python");

    if (program && (str_starts(basename(program), "python") || str_starts(basename(program), "pypy")))
        return venv_command(call, program, python);
    if (program ? str_is(program, "venv") || str_ends(program, "pyvenv") : !tool_exists(call, "virtualenv"))
        return venv_command(call, NULL, python);
    return virtualenv_command(call, program, python);
}

/* Both programs write through what is there under these names. */
static bool check_destination(struct call *call, const char *path)
{
    static const char *const names[] = {"bin/activate", "bin/pip",    "include",
                                        "lib",          "pyvenv.cfg", ".gitignore"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!tool_check_path(call, call_cstring(call, "user"), path_join(call->arena, path, names[i])))
            return false;
    }
    return true;
}

static struct value *virtualenv_create(struct call *call)
{
    const char *path = call_cstring(call, "path");
    bool is_new = *path == '/' && file_is_missing(path);
    struct value *words = command_of(call);
    struct value *result = value_map(call->arena);

    if (!words || !check_destination(call, path))
        return NULL;
    strlist_add_option(words, "--prompt", argument_text(call, "prompt"));
    STRLIST_ADD(words, call_bool(call, "system_site_packages") ? "--system-site-packages" : NULL,
                call_bool(call, "clear") ? "--clear" : NULL, "--", path);

    const char *output = tool_output(call, &(struct tool){words, .user = call_cstring(call, "user")});

    /*
     * Without ensurepip, venv fails but leaves a bin/python, which would make the environment look complete.
     */
    if (!output && is_new)
        dir_remove(path, &(struct error){0});
    if (!output)
        return NULL;
    map_set_int(result, "retcode", 0);
    map_set_text(result, "stdout", output);
    return result;
}

/* Today every environment gets pip, and none gets distribute. */
static const struct function functions[] = {
    {"create", virtualenv_create,
     PARAMS(REQUIRED("path", PARAM_CSTRING), OPTIONAL("venv_bin", PARAM_CSTRING, "None"),
            OPTIONAL("system_site_packages", PARAM_BOOL, "False"), KEYWORDS_ONLY,
            OPTIONAL("clear", PARAM_BOOL, "False"), OPTIONAL("python", PARAM_CSTRING, "None"),
            OPTIONAL("prompt", PARAM_CSTRING, "None"), OPTIONAL("user", PARAM_CSTRING, "None"),
            OPTIONAL("extra_search_dir", PARAM_ANY, "None"), OPTIONAL("never_download", PARAM_ANY, "None"),
            OPTIONAL("upgrade", PARAM_ANY, "None"), OPTIONAL("symlinks", PARAM_ANY, "None"),
            OPTIONAL("distribute", PARAM_ANY, "None"), OPTIONAL("pip", PARAM_ANY, "None")),
     "Make a virtual environment."},
    {0},
};

const struct module exec_virtualenv = {"virtualenv", functions};
