#include "highstate/condition.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/registry/limits.h"
#include "common/target/target.h"
#include "common/value/path.h"
#include "highstate/result.h"
#include "highstate/slot.h"

enum condition_answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_NO_COMMAND, /* it could not start, as when its cwd or its user is missing */
    ANSWER_ERROR,
};

struct condition_check {
    struct session *session;
    const struct value *options; /* for commands */
    struct error err;
};

typedef enum condition_answer question(struct condition_check *check, const struct value *item);

static const struct value *as_list(struct arena *arena, const struct value *given)
{
    struct value *list = value_list(arena);

    if (value_is(given, VALUE_LIST))
        return given;
    if (given)
        list_append(list, given);
    return list;
}

static struct value *command_options(struct session *session, const struct value *low)
{
    struct value *options = MAP_PICK(session->arena, session->host.grains, "shell");
    struct value *own = MAP_PICK(session->arena, low, "cwd", "runas", "env", "prepend_path", "umask",
                                 "timeout", "success_retcodes", "shell");
    const struct value *excluded = as_list(session->arena, map_get(low, "cmd_opts_exclude"));

    for (size_t i = 0; i < excluded->count; i++)
        map_delete(own, excluded->items[i]);
    map_update(options, own);
    map_set(options, "python_shell", value_bool(true));
    map_set(options, "ignore_retcode", value_bool(true));
    return options;
}

/* {fun, args?, get_return?, and the function's keywords} */
static enum condition_answer ask_function(struct condition_check *check, const struct value *item)
{
    struct session *session = check->session;
    struct value *keywords = value_copy(session->arena, item);
    const char *name = value_cstring(map_remove(keywords, "fun"));
    const struct value *args = as_list(session->arena, map_remove(keywords, "args"));
    const struct value *path = map_remove(keywords, "get_return");

    if (!name) {
        error_format(&check->err, "it names no `fun`");
        return ANSWER_ERROR;
    }

    const struct value *answer =
        limits_call(&session->host, session->arena, name, args, keywords, &check->err);

    if (!answer)
        return ANSWER_ERROR;
    if (session->host.retcode)
        return ANSWER_NO;
    if (value_truthy(path))
        answer = value_at_path(answer, value_content(path), BYTES(":"));
    return value_truthy(answer) ? ANSWER_YES : ANSWER_NO;
}

static enum condition_answer succeeds(struct condition_check *check, const struct value *item)
{
    struct session *session = check->session;

    if (item->type == VALUE_MAP)
        return ask_function(check, item);
    if (!value_is_string(item))
        return value_truthy(item) ? ANSWER_YES : ANSWER_NO;
    /* To a shell it would be true, whatever the template was meant to put there. */
    if (!bytes_trim(item->text).len) {
        error_format(&check->err, "the command is blank");
        return ANSWER_ERROR;
    }

    const struct value *status =
        registry_call(session->host.functions, &session->host, session->arena, "cmd.retcode",
                      as_list(session->arena, item), check->options, &check->err);

    if (!status)
        return ANSWER_NO_COMMAND;
    return value_truthy(status) ? ANSWER_NO : ANSWER_YES;
}

static enum condition_answer exists(UNUSED struct condition_check *check, const struct value *item)
{
    return value_cstring(item) && file_exists(value_cstring(item)) ? ANSWER_YES : ANSWER_NO;
}

static enum condition_answer ask_all(struct condition_check *check, question *ask, const struct value *given)
{
    const struct value *items = as_list(check->session->arena, given);
    enum condition_answer answer = ANSWER_YES;

    check->options = slots_fill(check->session, check->options, &check->err);
    for (size_t i = 0; answer == ANSWER_YES && i < items->count; i++) {
        const struct value *item =
            check->options ? slots_fill(check->session, items->items[i], &check->err) : NULL;

        answer = !item                      ? ANSWER_ERROR
                 : item->type == VALUE_LIST ? ask_all(check, ask, item)
                                            : ask(check, item);
    }
    return answer;
}

/* An empty list or map, or a list of nothing else, asks nothing. */
static bool is_set(const struct value *condition)
{
    for (size_t i = 0; value_is(condition, VALUE_LIST) && i < condition->count; i++) {
        if (is_set(condition->items[i]))
            return true;
    }
    return !value_is_none(condition) && condition->type != VALUE_LIST &&
           (condition->type != VALUE_MAP || condition->count);
}

struct value *condition_holds_back(struct session *session, const struct value *low)
{
    static const struct {
        const char *keyword;
        question *ask;
        enum condition_answer stops;
        const char *comment;
    } conditions[] = {
        {"onlyif", succeeds, ANSWER_NO, "onlyif condition is false"},
        {"unless", succeeds, ANSWER_YES, "unless condition is true"},
        {"creates", exists, ANSWER_YES, "All files in creates exist"},
    };

    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        const struct value *given = map_get(low, conditions[i].keyword);

        /* Every file of an empty list exists. */
        if (!is_set(given) && !(conditions[i].ask == exists && value_is(given, VALUE_LIST) && !given->count))
            continue;

        struct condition_check check = {session, command_options(session, low)};
        enum condition_answer answer = ask_all(&check, conditions[i].ask, given);
        /* As when its user or directory is made by an earlier state, which test=True has left undone. */
        enum result_kind unknown = session->host.config->test ? RESULT_PENDING : RESULT_FAILED;

        if (answer == ANSWER_NO_COMMAND && conditions[i].stops == ANSWER_NO) {
            log_info("An onlyif command cannot run, and so is false: %s", check.err.text);
            answer = ANSWER_NO;
        }
        if (answer >= ANSWER_NO_COMMAND)
            return result_new(session->arena, unknown, "Cannot check %s: %s", conditions[i].keyword,
                              check.err.text);
        if (answer != conditions[i].stops)
            continue;

        struct value *result = conditions[i].ask == exists && value_is_string(given)
                                   ? result_new(session->arena, RESULT_GOOD, "%s exists", given->text.data)
                                   : result_new(session->arena, RESULT_GOOD, "%s", conditions[i].comment);

        map_set(result, "skip_watch", value_bool(true));
        return result;
    }
    return NULL;
}

static enum condition_answer matches_minion(struct condition_check *check, const struct value *item)
{
    const struct host *host = &check->session->host;
    const struct target *target =
        target_parse(check->session->arena,
                     &(struct target_source){"compound", item, NULL, host->config->nodegroups}, &check->err);

    if (!target)
        return ANSWER_ERROR;
    return target_matches(target, &(struct target_subject){host->config->id, host->grains, host->pillar})
               ? ANSWER_YES
               : ANSWER_NO;
}

struct value *condition_global_holds_back(struct session *session, const char *module, const char *function)
{
    const struct value *conditions = session->host.config->global_state_conditions;

    if (!conditions->count)
        return NULL;

    const char *keys[] = {"*", module, arena_printf(session->arena, "%s.%s", module, function)};
    struct value *targets = value_list(session->arena);
    struct condition_check check = {session};
    enum condition_answer answer = ANSWER_NO;

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!value_is_none(map_get(conditions, keys[i])))
            list_extend(targets, as_list(session->arena, map_get(conditions, keys[i])));
    }
    for (size_t i = 0; answer == ANSWER_NO && i < targets->count; i++)
        answer = matches_minion(&check, targets->items[i]);
    if (answer == ANSWER_ERROR)
        return result_new(session->arena, RESULT_FAILED, "Cannot check global_state_conditions: %s",
                          check.err.text);
    if (answer == ANSWER_YES || !targets->count)
        return NULL;

    struct value *result = result_new(session->arena, RESULT_PENDING,
                                      "Not run: this minion does not match global_state_conditions");

    map_set(result, "__state_ran__", value_bool(false));
    return result;
}

void condition_check_result(struct session *session, const struct value *low, struct value *result)
{
    if (!is_set(map_get(low, "check_cmd")) || session->host.config->test)
        return;

    struct condition_check check = {session, command_options(session, NULL)};
    enum condition_answer answer = ask_all(&check, succeeds, map_get(low, "check_cmd"));

    result_set_kind(result, answer == ANSWER_YES ? RESULT_GOOD : RESULT_FAILED);
    map_set(result, "comment",
            answer >= ANSWER_NO_COMMAND
                ? value_printf(session->arena, "Cannot run check_cmd: %s", check.err.text)
                : value_printf(session->arena, "check_cmd determined the state %s",
                               answer == ANSWER_YES ? "succeeded" : "failed"));
}
