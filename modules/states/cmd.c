/* The state module cmd: commands and scripts. */
#include <strings.h>

#include "common/base/file.h"
#include "common/format/json.h"
#include "common/format/shell.h"
#include "modules/common/cmd/command.h"
#include "modules/states/common/report.h"

/* The state's arguments that were given, and that the execution function takes too. */
static struct value *options_of(struct call *call)
{
    static const char *const own[] = {"name",    "source",   "stateful",  "ignore_timeout",
                                      "context", "defaults", "variables", "user"};
    struct value *options = value_map(call->arena);

    for (const struct param *param = call->function->params; param->name; param++) {
        if ((param->kind == PARAM_PLAIN || param->kind == PARAM_SECRET) && call_was_passed(call, param->name))
            map_set(options, param->name, call_value(call, param->name));
    }
    for (size_t i = 0; i < COUNT_OF(own); i++)
        map_remove(options, own[i]);
    /* The older name of runas, which trees still have. To drop it would be to run the command as root. */
    if (call_given(call, "user") && !call_given(call, "runas") && !call_bool(call, "template"))
        map_set(options, "runas", call_value(call, "user"));
    map_set(options, "python_shell", value_bool(true));
    return options;
}

static struct value *pairs_in(struct call *call, const char *line)
{
    const struct value *words = shell_split(call->arena, bytes_of(line), call->err);
    struct value *pairs = value_map(call->arena);

    for (size_t i = 0; words && i < words->count; i++) {
        struct bytes key;
        struct bytes text;

        if (!bytes_cut(words->items[i]->text, BYTES("="), &key, &text))
            return NULL;
        map_put(pairs, value_string(call->arena, key), value_string(call->arena, text));
    }
    return words ? pairs : NULL;
}

static bool says_yes(struct arena *arena, const struct value *word)
{
    const char *text = word ? value_str(arena, word) : "";

    return strcasecmp(text, "yes") == 0 || strcasecmp(text, "true") == 0 || str_is(text, "1");
}

/* With `stateful`, the command reports what it did: in JSON, or in NAME=VALUE words on its last line. */
static struct value *stateful_result(struct call *call, struct value *result)
{
    struct value *ran = result_changes(result);
    const char *out = arena_copy(call->arena, bytes_trim_right(value_content(map_get(ran, "stdout"))));
    const char *last = strrchr(out, '\n');
    struct value *json = json_load(call->arena, bytes_of(out), "the output", call->err);
    struct value *said = json ? json : pairs_in(call, last ? last + 1 : out);

    if (!value_is(said, VALUE_MAP))
        return state_changes(state_failed(call, "With stateful, the command must print a JSON object, or end "
                                                "with a line of name=value pairs"),
                             ran);

    const struct value *comment = *out ? map_remove(said, "comment") : map_get(ran, "stderr");

    map_set_text(result, "comment", comment ? value_str(call->arena, comment) : "");
    if (!says_yes(call->arena, map_get(said, "changed")))
        return state_changes(result, value_map(call->arena));
    map_update(ran, said);
    map_set(ran, "stdout",
            value_string(call->arena, (struct bytes){out, last && !json ? (size_t)(last - out) : 0}));
    if (call_is_test(call) && result_kind(result) == RESULT_GOOD)
        result_set_kind(result, RESULT_PENDING);
    return result;
}

/* Under test=True, the command that `stateful` names for it, or NULL. */
static const char *command_of(const struct call *call)
{
    const struct value *stateful = call_value(call, "stateful");

    if (!call_is_test(call))
        return call_cstring(call, "name");
    return value_is(stateful, VALUE_LIST) && stateful->count ? map_cstring(stateful->items[0], "test_name")
                                                             : NULL;
}

static struct value *execute(struct call *call, const char *function, const char *subject,
                             const struct value *options, const char *comment)
{
    const char *cwd = call_cstring(call, "cwd");

    if (cwd && *cwd && !dir_exists(cwd))
        return call_fail(call, "cwd is not a directory: %s", cwd);

    struct value *ran = call_other(call, function, STRLIST(call->arena, subject), options);

    if (!ran)
        return NULL;
    if (call_bool(call, "ignore_timeout") && call_given(call, "timeout") &&
        strstr(value_content(map_get(ran, "stdout")).data, " : Timed out after "))
        map_set_int(ran, "retcode", 0);
    if (map_get(ran, "cache_error"))
        return state_changes(state_failed(call, "Unable to cache script %s", subject), ran);

    struct value *result = state_changes(
        result_new(call->arena, value_truthy(map_get(ran, "retcode")) ? RESULT_FAILED : RESULT_GOOD, "%s",
                   comment),
        ran);

    return call_bool(call, "stateful") ? stateful_result(call, result) : result;
}

static struct value *run(struct call *call)
{
    const char *line = command_of(call);
    const char *name = call_cstring(call, "name");
    struct value *options = options_of(call);

    if (!line)
        return state_change_text(state_pending(call, "Command \"%s\" would have been executed", name), "cmd",
                                 name);
    map_remove(options, "args");
    return execute(call, "cmd.run_all", line, options, arena_printf(call->arena, "Command \"%s\" run", line));
}

static struct value *script(struct call *call)
{
    static const char *const maps[] = {"variables", "defaults", "context"};
    const char *line = command_of(call);
    struct value *options = options_of(call);
    struct value *variables = call_given(call, "user") ? CALL_PICK(call, "user") : value_map(call->arena);

    if (!line)
        return state_pending(call, "Command '%s' would have been executed", call_cstring(call, "name"));
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        if (call_given(call, maps[i]))
            map_update(variables, call_value(call, maps[i]));
    }
    map_set(options, "context", variables);
    if (!call_bool(call, "args") && *str_skip_words(line, 1))
        map_set_text(options, "args", str_skip_words(line, 1));
    if (!map_get(options, "saltenv") && map_get(call->host->run.low, "__env__"))
        map_set(options, "saltenv", map_get(call->host->run.low, "__env__"));
    return execute(call, "cmd.script",
                   call_given(call, "source") ? call_cstring(call, "source")
                                              : str_before(call->arena, line, " "),
                   options, arena_printf(call->arena, "Command '%s' run", line));
}

static struct value *do_nothing(struct call *call)
{
    return state_good(call, "%s", "");
}

static struct value *mod_watch(struct call *call)
{
    return str_ends(value_content(map_get(call->host->run.low, "sfun")).data, "script") ? script(call)
                                                                                        : run(call);
}

static const struct param params[] = {
    STATE_NAME,
    OPTIONAL("cwd", PARAM_CSTRING, "None"),
    COMMAND_IDENTITY,
    OPTIONAL("user", PARAM_ANY, "None"),
    COMMAND_OPTIONS,
    SECRET("stdin", PARAM_ANY, "None"),
    OPTIONAL("template", PARAM_CSTRING, "None"),
    OPTIONAL("stateful", PARAM_ANY, "False"),
    OPTIONAL("ignore_timeout", PARAM_BOOL, "False"),
    OPTIONAL("source", PARAM_CSTRING, "None"),
    SECRET("args", PARAM_ANY, "None"),
    OPTIONAL("context", PARAM_MAP, "None"),
    OPTIONAL("defaults", PARAM_MAP, "None"),
    LACKING("root", "None"),
    KWARGS("variables"),
    {0},
};

static const struct function functions[] = {
    {"run", run, params, "Run a command through a shell."},
    {"script", script, params, "Fetch a script, and run it. Further arguments are its template's variables."},
    {"wait", do_nothing, params, "As run, but only when something that it watches has changed."},
    {"wait_script", do_nothing, params, "As script, but only when something that it watches has changed."},
    ALIAS("watch", "wait"),
    {"mod_watch", mod_watch, params, "React to a change in a watched state."},
    {0},
};

const struct module state_cmd = {"cmd", functions, MODULE_HIDES_CHANGES | MODULE_NAME_IS_COMMAND};
