#include "pillar/ext/cmd/output.h"

#include "common/format/shell.h"
#include "common/registry/registry.h"
#include "common/value/print.h"

/* A minion picks its own id, and the operator may have put %s inside quotes, so quoting would not do. */
static bool is_safe_in_command(const char *id)
{
    struct buffer quoted = {0};

    shell_quote(&quoted, bytes_of(id));

    bool safe = quoted.len == strlen(id) && *id != '-';

    buffer_free(&quoted);
    return safe;
}

static const struct value *command_for(const struct compiler *compiler, const struct value *settings,
                                       struct error *err)
{
    const char *id = compiler->request.id;
    const char *pattern = value_cstring(ext_pillar_sole_setting(settings, "command"));
    struct buffer command = {0};
    struct bytes before;

    if (!pattern || (strstr(pattern, "%s") && !is_safe_in_command(id))) {
        error_format(err, "%s",
                     pattern ? "the minion's id cannot safely be put in a command" : "expected a command");
        return NULL;
    }

    struct bytes rest = bytes_of(pattern);

    while (bytes_cut(rest, BYTES("%s"), &before, &rest))
        buffer_printf(&command, "%.*s%s", BYTES_ARGS(before), id);
    buffer_add(&command, before);
    return value_from_buffer(compiler->arena, &command);
}

const struct value *cmd_output(struct compiler *compiler, const struct value *settings, bool through_shell,
                               struct error *err)
{
    const struct value *command = command_for(compiler, settings, err);
    struct value *kwargs = value_map(compiler->arena);

    if (!command)
        return NULL;
    map_set(kwargs, "cmd", command);
    map_set(kwargs, "python_shell", value_bool(through_shell));
    map_set_text(kwargs, "output_loglevel", "quiet");

    const struct value *result = registry_call(compiler->host.functions, &compiler->host, compiler->arena,
                                               "cmd.run_all", NULL, kwargs, err);

    if (!value_truthy(map_get(result, "retcode")))
        return map_get(result, "stdout");
    error_format(err, "the command ended with status %s: %s",
                 value_str(compiler->arena, map_get(result, "retcode")),
                 value_str(compiler->arena, map_get(result, "stderr")));
    return NULL;
}
