#include "cli/publish/order.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/common/call.h"
#include "transport/client/publish.h"

/* clang-format off */
#define TARGET_FLAGS(compound) \
    {"-L --list", NULL, "The target is a list of ids, separated by commas or spaces."}, \
    {"-E --pcre", NULL, "The target is a regular expression for the id."}, \
    {"-G --grain", NULL, "The target is GRAIN:GLOB."}, \
    {"-P --grain-pcre", NULL, "The target is GRAIN:REGEX."}, \
    {"-I --pillar", NULL, "The target is KEY:GLOB, in the pillar."}, \
    {"-J --pillar-pcre", NULL, "The target is KEY:REGEX, in the pillar."}, \
    {"-S --ipcidr", NULL, "The target is an address or a subnet."}, \
    {compound, NULL, "The target joins others with and, or and not: 'web* and G@os:Debian'."}, \
    {"-N --nodegroup", NULL, "The target is one of the master's nodegroups."}, \
    {"--delimiter", "TEXT", "What separates the keys in a grain or pillar target. Default: a colon."}, \
    {"-R --range"}, \
    {"-H --hosts"}, \
    {0}
/* clang-format on */

const struct flag target_flags[] = {TARGET_FLAGS("-C --compound")};
const struct flag copy_target_flags[] = {TARGET_FLAGS("--compound")};

const struct flag job_flags[] = {
    {"-t --timeout", "SECONDS", "How long to wait before asking the minions whether the job still runs.",
     "timeout"},
    {"-d --doc --documentation", NULL, "Show the documentation of the function or module named, or of all."},
    {"--retry", "JID",
     "Run that job again, on just the minions that failed or did not return. It takes no target."},
    {"--args-separator", "TEXT",
     "With several functions, the word between their arguments. Default: a comma."},
    {"--metadata", "YAML", "Data to store with the job and its results."},
    {"--start-event", NULL, "Have each minion fire an event as it starts the job."},
    {"--return", "NAMES", "The returners to which each minion also sends its result."},
    {"--return_config", "NAME", "That returner's alternative configuration."},
    {"--return_kwargs", "YAML", "That returner's settings."},
    {"--module-executors", "YAML", "The executors with which Salt minions run the function."},
    {"--executor-opts", "YAML", "Those executors' settings."},
    {0},
};

/* Each target flag but the delimiter is named after its type. */
static const char *target_type(const struct command *command)
{
    const char *chosen = NULL;

    for (const struct flag *flag = target_flags; !flag->argument; flag++) {
        const char *name = strstr(flag->names, "--") + 2;

        if (chosen && command_has(command, name))
            command_misused(command, "--%s and --%s cannot be used together", chosen, name);
        chosen = command_has(command, name) ? name : chosen;
    }

    char *type = arena_copy(command->arena, bytes_of(chosen ? chosen : "glob"));

    if (strchr(type, '-'))
        *strchr(type, '-') = '_';
    return type;
}

static struct value *split_names(struct arena *arena, const char *text, const char *separators)
{
    struct value *names = value_list(arena);

    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t len = strcspn(text, separators);

        list_append(names, value_string(arena, (struct bytes){text, len}));
        text += len;
    }
    return names;
}

/* Each separator within a word becomes a word of its own. */
static struct value *cut_at_separators(struct arena *arena, const struct value *words, struct bytes separator)
{
    struct value *parts = value_list(arena);

    for (size_t i = 0; i < words->count; i++) {
        struct bytes rest = value_content(words->items[i]);
        struct bytes part;

        for (bool more = true; more;) {
            more = bytes_cut(rest, separator, &part, &rest);
            if (part.len || !words->items[i]->text.len)
                list_append(parts, value_string(arena, part));
            if (more)
                list_append(parts, value_string(arena, separator));
        }
    }
    return parts;
}

/* `a.b,c.d x , y z` calls a.b with x, and c.d with y and z. So does `x,y z`, failing that form. */
static struct value *arguments_of_each(const struct command *command, const struct value *words,
                                       size_t functions)
{
    const char *given = command_text(command, "args-separator");
    const char *separator = given ? given : ",";
    struct value *groups = value_list(command->arena);
    struct value *group = value_list(command->arena);
    size_t separators = 0;

    for (size_t i = 0; i < words->count; i++)
        separators += value_is_text(words->items[i], separator);
    if (separators != functions - 1 && *separator)
        words = cut_at_separators(command->arena, words, bytes_of(separator));
    for (size_t i = 0; i <= words->count; i++) {
        if (i < words->count && !value_is_text(words->items[i], separator)) {
            list_append(group, words->items[i]);
            continue;
        }
        list_append(groups, call_arguments(command, group));
        group = value_list(command->arena);
    }
    while (!words->count && groups->count < functions)
        list_append(groups, value_list(command->arena));
    if (groups->count != functions)
        command_misused(command,
                        "there are %zu functions but %u lists of arguments; put '%s' between the lists",
                        functions, groups->count, separator);
    return groups;
}

static struct value *extras_of(const struct command *command)
{
    static const struct {
        const char *flag;
        const char *field;
        bool is_yaml;
    } passed_on[] = {
        {"delimiter", "delimiter"},
        {"metadata", "metadata", true},
        {"return_config", "ret_config"},
        {"return_kwargs", "ret_kwargs", true},
        {"module-executors", "module_executors", true},
        {"executor-opts", "executor_opts", true},
    };
    struct value *extras = value_map(command->arena);

    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        const char *flag = passed_on[i].flag;

        if (command_has(command, flag))
            map_set(extras, passed_on[i].field,
                    passed_on[i].is_yaml ? call_flag_value(command, flag) : map_get(command->given, flag));
    }
    map_set(extras, "start_event", value_bool(command_has(command, "start-event")));
    return extras;
}

/* `brine -d`, `brine -d FUNCTION` and `brine -d TARGET FUNCTION` are all calls of sys.doc. */
static void rewrite_as_doc_call(const struct command *command)
{
    if (command->words->count < 2)
        list_insert(command->words, 0, value_text(command->arena, "*"));
    list_insert(command->words, 1, value_text(command->arena, "sys.doc"));
}

struct job_order order_for_target(const struct command *command)
{
    const struct value *target = command->words->items[0];

    return (struct job_order){
        .tgt =
            command_has(command, "list") ? split_names(command->arena, value_cstring(target), ", ") : target,
        .tgt_type = target_type(command),
        .extras = extras_of(command),
        .returner = command_text(command, "return"),
        .timeout = command->config->timeout,
    };
}

static struct job_order order_for_retry(const struct command *command)
{
    struct job_order order = {.returner = command_text(command, "return"),
                              .timeout = command->config->timeout};
    struct value *load = value_map(command->arena);
    struct error err;

    if (command->words->count)
        command_misused(command, "--retry takes the target, function and arguments from the job");
    map_set_text(load, "cmd", "unfinished_job");
    map_set_text(load, "jid", command_text(command, "retry"));

    const struct value *job = master_request(command->arena, command->config, load, &err);

    if (!job)
        command_fail(command, "%s", err.text);
    if (!map_get(job, "minions")->count) {
        fputs("Every minion succeeded, so there is nothing to retry.\n", stderr);
        command_exit(command, EXIT_SUCCESS);
    }

    struct value *extras = MAP_PICK(command->arena, job, "delimiter", "metadata", "ret_config", "ret_kwargs");

    map_update(extras, extras_of(command));
    order.extras = extras;
    order.returner = order.returner ? order.returner : map_cstring(job, "ret");
    order.tgt = map_get(job, "tgt") ? map_get(job, "tgt") : map_get(job, "minions");
    order.tgt_type = map_cstring(job, "tgt_type") ? map_cstring(job, "tgt_type") : "list";
    /* One that the master matched, and that did not match itself, has not returned either. */
    job_order_narrow(command->arena, command->config, &order, map_get(job, "minions"));
    order.fun = map_get(job, "fun");
    order.arg = map_get(job, "arg");
    return order;
}

struct job_order order_from_command(const struct command *command)
{
    struct arena *arena = command->arena;
    const struct value *words = command->words;

    if (command_has(command, "retry"))
        return order_for_retry(command);
    if (command_has(command, "doc"))
        rewrite_as_doc_call(command);
    if (words->count < (command_has(command, "preview-target") ? 1U : 2U))
        command_misused(command, "it needs a target and a function");

    struct job_order order = order_for_target(command);

    order.fun = words->count > 1 ? words->items[1] : value_text(arena, "");
    if (strchr(value_cstring(order.fun), ',')) {
        order.fun = split_names(arena, value_cstring(order.fun), ",");
        order.arg = arguments_of_each(command, call_words(command, 2), order.fun->count);
    } else {
        order.arg = call_arguments(command, call_words(command, 2));
    }
    return order;
}
