/* Python's virtual environments. */
#include "modules/exec/admin/tool.h"

/* Without the program virtualenv, Python's own venv does the same. */
static struct value *virtualenv_create(struct call *call)
{
    const char *program = argument_text(call, "venv_bin");
    const char *python = argument_text(call, "python");
    bool uses_venv =
        program ? str_is(program, "venv") || str_ends(program, "pyvenv") : !tool_exists(call, "virtualenv");
    struct value *words =
        uses_venv ? WORDS(call->arena, python ? python : call->host->config->python_executable, "-m", "venv")
                  : WORDS(call->arena, program ? program : "virtualenv");
    struct value *result = value_map(call->arena);

    words_add_option(words, "--python", uses_venv ? NULL : python);
    words_add_option(words, "--prompt", argument_text(call, "prompt"));
    WORDS_ADD(words, call_bool(call, "system_site_packages") ? "--system-site-packages" : NULL,
              call_bool(call, "clear") ? "--clear" : NULL, "--", call_cstring(call, "path"));

    const char *output = tool_output(call, &(struct tool){words, .user = call_cstring(call, "user")});

    if (!output)
        return NULL;
    map_set_int(result, "retcode", 0);
    map_set_text(result, "stdout", output);
    return result;
}

static const struct function functions[] = {
    {"create", virtualenv_create,
     PARAMS(NEEDS_TEXT("path"), MAYBE_TEXT("venv_bin"), SWITCH_OFF("system_site_packages"), KEYWORDS_ONLY,
            SWITCH_OFF("clear"), MAYBE_TEXT("python"), MAYBE_TEXT("prompt"), MAYBE_TEXT("user")),
     "Make a virtual environment."},
    {0},
};

const struct module exec_virtualenv = {"virtualenv", functions};
