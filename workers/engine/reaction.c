#include "workers/engine/reaction.h"

#include <glob.h>
#include <math.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/nearest.h"
#include "common/format/arguments.h"
#include "common/registry/module.h"
#include "common/value/print.h"
#include "fileserver/client.h"
#include "modules/modules.h"
#include "modules/runner_job.h"
#include "render/renderer.h"
#include "store/jid.h"
#include "transport/client/publish.h"

struct reaction_kind {
    const char *name;
    bool (*run)(struct host *host, const struct value *reaction, struct error *err);
    bool is_job;
    bool needs_master;
};

static bool publish(struct host *host, const struct value *reaction, struct error *err)
{
    const struct value *settings = map_get(reaction, "settings");
    const struct value *type = map_get(settings, "tgt_type");
    struct job_order order = {map_get(settings, "tgt"),
                              type ? value_str(host->arena, type) : "glob",
                              map_get(reaction, "fun"),
                              map_get(reaction, "arguments"),
                              .extras = settings,
                              .returner = map_cstring(settings, "ret"),
                              .timeout = value_number(map_get(settings, "timeout"), host->config->timeout)};

    if (!order.tgt)
        return error_set(err, "it has no tgt");

    const struct value *answer = master_publish(host->arena, host->config, &order, err);

    if (answer && !value_truthy(map_get(answer, "minions")))
        return error_set(err, "no minion matches %s", value_repr(host->arena, order.tgt));
    return answer != NULL;
}

static bool succeeded(struct outcome outcome, struct error *err)
{
    if (outcome.kind != OUTCOME_RETURNED)
        return error_set(err, "%s", outcome.cause);
    return !outcome.retcode || error_set(err, "its exit code is %d", outcome.retcode);
}

static bool call_runner(struct host *host, const struct value *reaction, struct error *err)
{
    struct runner_job job = {jid_new(host->arena, 0), map_cstring(reaction, "fun"),
                             map_get(reaction, "arguments"), REACTION_USER, host->config->runner_returns};

    return succeeded(runner_job_run(host, &job), err);
}

static bool call_in(const struct registry *registry, struct host *host, const struct value *reaction,
                    struct error *err)
{
    return succeeded(registry_run(registry, host, host->arena, map_cstring(reaction, "fun"),
                                  map_get(reaction, "arguments")),
                     err);
}

static bool call_wheel(struct host *host, const struct value *reaction, struct error *err)
{
    return call_in(&wheel_registry, host, reaction, err);
}

static bool call_here(struct host *host, const struct value *reaction, struct error *err)
{
    return call_in(host->functions, host, reaction, err);
}

static const struct reaction_kind *find_kind(const char *name)
{
    static const struct reaction_kind kinds[] = {
        {"local", publish, .is_job = true, .needs_master = true},
        {"cmd", publish, .is_job = true, .needs_master = true},
        {"runner", call_runner, .needs_master = true},
        {"wheel", call_wheel, .needs_master = true},
        {"caller", call_here},
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    }
    return NULL;
}

bool reaction_is_brief(const struct value *reaction)
{
    return find_kind(map_cstring(reaction, "kind"))->is_job;
}

void reaction_run(struct host *host, const struct value *reaction)
{
    struct error err;

    if (!find_kind(map_cstring(reaction, "kind"))->run(host, reaction, &err))
        log_error("The reaction %s (%s.%s) failed: %s", map_cstring(reaction, "id"),
                  map_cstring(reaction, "kind"), map_cstring(reaction, "fun"), err.text);
}

/* Of a list, the maps are keywords and the rest are positional. */
static void sort_out(const struct value *given, struct value *args, struct value *kwargs)
{
    if (value_is(given, VALUE_MAP))
        map_update(kwargs, given);
    else if (!value_is_none(given) && given->type != VALUE_LIST)
        list_append(args, given);
    for (size_t i = 0; value_is(given, VALUE_LIST) && i < given->count; i++) {
        if (given->items[i]->type == VALUE_MAP)
            map_update(kwargs, given->items[i]);
        else
            list_append(args, given->items[i]);
    }
}

/* Without one of these, or a setting that is mistyped, the job would do more, or reach other minions. */
static bool check_job_settings(const struct value *settings, struct error *err)
{
    static const char *const known[] = {"tgt", "tgt_type", "ret", "timeout", "name", JOB_EXTRAS, NULL};
    static const char *const guards[] = {"arg",    "args",      "batch",   "exclude", "kwarg", "mods",
                                         "pillar", "pillarenv", "saltenv", "subset",  "test",  "tgt_type"};
    struct value *others = value_copy(settings->arena, settings);

    for (const char *const *name = known; *name; name++)
        map_remove(others, *name);
    for (size_t i = 0; i < others->count; i++) {
        struct nearest guard = {value_str(settings->arena, others->entries[i].key)};

        for (size_t j = 0; j < COUNT_OF(guards); j++)
            nearest_offer(&guard, guards[j]);
        error_format(err, "a reaction's job has no setting %s; its function's arguments go under args",
                     guard.wanted);
        if (guard.best)
            return false;
        log_warning("%s", err->text);
    }
    return true;
}

/* From `args`, or the older `arg` and `kwarg`. A function that runs here also takes the other settings. */
static struct value *take_arguments(struct value *settings, const struct reaction_kind *kind,
                                    struct error *err)
{
    struct arena *arena = settings->arena;
    struct value *args = value_list(arena);
    struct value *kwargs = value_map(arena);
    const struct value *arg = map_remove(settings, "arg");
    const struct value *kwarg = map_remove(settings, "kwarg");

    if (kind->is_job && map_get(settings, "expr_form") && !map_get(settings, "tgt_type")) /* its older name */
        map_set(settings, "tgt_type", map_remove(settings, "expr_form"));
    if (value_truthy(kwarg) && kwarg->type != VALUE_MAP) {
        error_format(err, "kwarg must be a map, not a %s", value_type_name(kwarg));
        return NULL;
    }
    if (value_is(arg, VALUE_LIST))
        list_extend(args, arg);
    else if (!value_is_none(arg))
        list_append(args, arg);
    if (value_truthy(kwarg))
        map_update(kwargs, kwarg);
    sort_out(map_remove(settings, "args"), args, kwargs);
    if (!kind->is_job)
        map_update(kwargs, settings);
    else if (!check_job_settings(settings, err))
        return NULL;
    return arguments_join(arena, args, kwargs);
}

static double rank_of(const struct value *order)
{
    if (value_is_text(order, "first"))
        return -INFINITY;
    return value_is_text(order, "last") ? INFINITY : value_number(order, INT32_MAX);
}

/* `head` is "local.cmd.run"; or "local", with the function among the items. */
static struct value *compile(struct host *host, const char *head, const struct value *items,
                             struct error *err)
{
    struct arena *arena = host->arena;
    struct value *reaction = value_map(arena);
    struct value *settings = value_map(arena);
    struct value *functions = value_list(arena);
    struct bytes kind_name;
    struct bytes function;

    if (bytes_cut(bytes_of(head), BYTES("."), &kind_name, &function))
        list_append(functions, value_string(arena, function));
    sort_out(items, functions, settings);

    const struct reaction_kind *kind = find_kind(arena_copy(arena, kind_name));

    if (!kind || functions->count != 1 || !value_cstring(functions->items[0])) {
        error_format(
            err, "%s must be local, runner, wheel or caller with one function, and a list of settings", head);
        return NULL;
    }
    if (kind->needs_master && host->config->role != ROLE_MASTER) {
        error_format(err, "only a master has %s reactions; a minion has caller", kind->name);
        return NULL;
    }
    map_set(reaction, "rank", value_float(arena, rank_of(map_remove(settings, "order"))));

    const struct value *arguments = take_arguments(settings, kind, err);

    if (!arguments)
        return NULL;
    map_set_text(reaction, "kind", kind->name);
    map_set(reaction, "fun", functions->items[0]);
    map_set(reaction, "arguments", arguments);
    map_set(reaction, "settings", settings);
    return reaction;
}

/* After all whose `order` is no later. */
static void insert(struct value *reactions, const struct value *reaction)
{
    size_t place = reactions->count;

    while (place && map_get(reactions->items[place - 1], "rank")->real > map_get(reaction, "rank")->real)
        place--;
    list_insert(reactions, place, reaction);
}

static void add_declared(struct host *host, struct value *reactions, const char *id, const struct value *body)
{
    struct value *heads = value_map(host->arena);
    struct error err;

    if (body->type == VALUE_MAP)
        map_update(heads, body);
    else
        map_put(heads, value_text(host->arena, value_str(host->arena, body)), value_null());
    for (size_t i = 0; i < heads->count; i++) {
        struct value *reaction =
            compile(host, value_str(host->arena, heads->entries[i].key), heads->entries[i].value, &err);

        if (!reaction) {
            log_error("The reaction %s is left out: %s", id, err.text);
            continue;
        }
        map_set_text(reaction, "id", id);
        insert(reactions, reaction);
    }
}

static bool add_rendered(struct value *reactions, const struct render_source *source, struct error *err)
{
    struct arena *arena = source->host->arena;
    const struct value *declared = renderer_run(arena, source, NULL, err);

    if (!declared)
        return false;
    if (declared->type != VALUE_MAP)
        return error_set(err, "%s gives a %s, not a map", source->name, value_type_name(declared));
    for (size_t i = 0; i < declared->count; i++) {
        const char *id =
            arena_printf(arena, "%s in %s", value_str(arena, declared->entries[i].key), source->name);

        add_declared(source->host, reactions, id, declared->entries[i].value);
    }
    return true;
}

static bool add_from_roots(struct value *reactions, struct render_source source, struct error *err)
{
    struct arena *arena = source.host->arena;
    struct salt_url url = salt_url_parse(arena, source.name, "base");

    source.name = url.name;
    source.saltenv = url.saltenv;
    return fileclient_read(source.host, arena, url, &source.text, err) &&
           add_rendered(reactions, &source, err);
}

static void add_from_disk(struct value *reactions, struct render_source source, const char *tag)
{
    glob_t found;
    struct error err;

    glob(source.name, GLOB_NOCHECK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        source.name = found.gl_pathv[i];
        if (!file_read(source.host->arena, source.name, &source.text, &err) ||
            !add_rendered(reactions, &source, &err))
            log_error("No reaction to %s: %s", tag, err.text);
    }
    globfree(&found);
}

struct value *reactions_render(struct host *host, const struct value *files, const char *tag,
                               const struct value *data)
{
    struct value *reactions = value_list(host->arena);
    struct value *context = value_map(host->arena);
    struct error err;

    map_set_text(context, "tag", tag);
    map_set(context, "data", data);
    for (size_t i = 0; i < files->count; i++) {
        struct render_source source = {host, .name = value_str(host->arena, files->items[i]),
                                       .context = context};

        if (!salt_url_is(source.name))
            add_from_disk(reactions, source, tag);
        else if (!add_from_roots(reactions, source, &err))
            log_error("No reaction to %s: %s", tag, err.text);
    }
    return reactions;
}
