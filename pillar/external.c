#include "pillar/external.h"

#include "common/format/json.h"
#include "common/format/shell.h"
#include "common/format/yaml.h"
#include "common/registry/registry.h"
#include "common/target/target.h"
#include "common/value/print.h"
#include "fileserver/backends/git/pillar.h"
#include "pillar/files.h"
#include "render/gpg.h"

/* A source's one setting, which may be given alone, in a list, or by name. */
static const struct value *sole_setting(const struct value *settings, const char *name)
{
    if (settings->type == VALUE_LIST)
        return settings->count ? settings->items[0] : NULL;
    return settings->type == VALUE_MAP ? map_get(settings, name) : settings;
}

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
    const char *pattern = value_cstring(sole_setting(settings, "command"));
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

static const struct value *output_of(struct compiler *compiler, const struct value *settings,
                                     bool through_shell, struct error *err)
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

static struct value *from_cmd_yaml(struct compiler *compiler, const struct value *settings,
                                   const struct value *pillar UNUSED, struct error *err)
{
    const struct value *output = output_of(compiler, settings, true, err);

    return output ? yaml_load(compiler->arena, output->text, "the command's output", err) : NULL;
}

static struct value *from_cmd_json(struct compiler *compiler, const struct value *settings,
                                   const struct value *pillar UNUSED, struct error *err)
{
    const struct value *output = output_of(compiler, settings, false, err);

    if (!output)
        return NULL;
    return output->text.len ? json_load(compiler->arena, output->text, "the command's output", err)
                            : value_null();
}

static struct value *from_git(struct compiler *compiler, const struct value *settings,
                              const struct value *pillar UNUSED, struct error *err)
{
    struct git_pillar_source source = {&compiler->config, settings, compiler->request.pillarenv,
                                       compiler->request.saltenv};
    struct git_pillar_tree *branches;
    struct value *merged = value_map(compiler->arena);

    if (!git_pillar_trees(compiler->arena, &source, &branches, err))
        return NULL;
    compiler_note_environments(compiler, branches != NULL);
    for (const struct git_pillar_tree *branch = branches; branch; branch = branch->next) {
        struct tree tree = {compiler, &(struct tree_environment){branch->saltenv, branch->roots}};

        files_merge(&tree, files_top(&tree), merged);
    }
    return merged;
}

static struct value *from_gpg(struct compiler *compiler, const struct value *settings UNUSED,
                              const struct value *pillar, struct error *err)
{
    return gpg_decrypt(compiler->arena, &compiler->config, pillar, err);
}

struct value *external_nodegroups_of(const struct compiler *compiler, struct error *err)
{
    const struct value *groups = compiler->config.nodegroups;
    struct target_subject subject = {compiler->request.id, compiler->host.grains, compiler->pillar_to_match};
    struct value *names = value_list(compiler->arena);

    for (size_t i = 0; i < groups->count; i++) {
        struct target_source source = {"nodegroup", groups->entries[i].key, NULL, groups};
        const struct target *target = target_parse(compiler->arena, &source, err);

        if (!target)
            return NULL;
        if (target_matches(target, &subject))
            list_append(names, groups->entries[i].key);
    }
    return names;
}

static struct value *from_nodegroups(struct compiler *compiler, const struct value *settings,
                                     const struct value *pillar UNUSED, struct error *err)
{
    const char *key = value_cstring(sole_setting(settings, "pillar_name"));
    struct value *data = value_map(compiler->arena);
    const struct value *names = external_nodegroups_of(compiler, err);

    if (!names)
        return NULL;
    map_set(data, key ? key : "nodegroups", names);
    return data;
}

static struct value *from_extra_data(struct compiler *compiler, const struct value *settings,
                                     const struct value *pillar UNUSED, struct error *err)
{
    const struct value *include = sole_setting(settings, "include");
    const struct value *sent =
        compiler->request.extra_data ? compiler->request.extra_data : value_map(compiler->arena);

    if (value_is_text(include, "*") || value_is_text(include, "<all>"))
        return value_copy(compiler->arena, sent);
    if (value_is(include, VALUE_LIST))
        return pillar_subtrees(compiler->arena, sent, include);
    error_format(err, "include must be '*' or a list of keys");
    return NULL;
}

static const struct source_row {
    const char *name;
    external_source *read;
    bool matches; /* it chooses its files by targets or selectors */
} sources[] = {
    {"cmd_yaml", from_cmd_yaml},
    {"cmd_json", from_cmd_json},
    {"file_tree", external_file_tree, true},
    {"git", from_git, true},
    {"gpg", from_gpg},
    {"nodegroups", from_nodegroups, true},
    {"stack", external_stack, true},
    {"extra_minion_data_in_pillar", from_extra_data},
};

/* Empty if there is none. */
static struct source_row find_source(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (strcmp(sources[i].name, name) == 0)
            return sources[i];
    }
    return (struct source_row){0};
}

bool external_matches(const struct value *source)
{
    return find_source(value_content(source->entries[0].key).data).matches;
}

static const char *custom_function(struct host *host, const char *name)
{
    struct registry registry = registry_custom(host, CUSTOM_PILLAR);
    const char *function = arena_printf(host->arena, "%s.ext_pillar", name);

    return registry_find(&registry, host, function) ? function : NULL;
}

bool external_exists(struct host *host, const char *name)
{
    return find_source(name).read || custom_function(host, name);
}

/* The settings are its keywords, its further arguments, or its one further argument. */
static struct value *from_custom(struct compiler *compiler, const char *function,
                                 const struct value *settings, const struct value *pillar, struct error *err)
{
    struct registry registry = registry_custom(&compiler->host, CUSTOM_PILLAR);
    struct value *args = value_list(compiler->arena);

    list_append_text(args, compiler->request.id);
    list_append(args, pillar);
    if (settings->type == VALUE_LIST)
        list_extend(args, settings);
    else if (settings->type != VALUE_MAP)
        list_append(args, settings);
    return registry_call(&registry, &compiler->host, compiler->arena, function, args,
                         settings->type == VALUE_MAP ? settings : NULL, err);
}

void external_merge(struct compiler *compiler, const struct value *one, struct value *pillar)
{
    struct entry source = one->entries[0];
    const char *name = value_str(compiler->arena, source.key);
    external_source *read = find_source(name).read;
    const char *custom = read ? NULL : custom_function(&compiler->host, name);
    struct error err;
    const struct value *data = read     ? read(compiler, source.value, pillar, &err)
                               : custom ? from_custom(compiler, custom, source.value, pillar, &err)
                                        : NULL;
    struct merging merging = read == from_gpg ? (struct merging){MERGE_OVERWRITE} : compiler->merging;

    if (value_is(data, VALUE_MAP))
        compiler_note_origin(compiler, &(struct origin){name}, data);
    if (!read && !custom)
        compiler_report(compiler, "Brine has no ext_pillar named %s", name);
    else if (!data)
        compiler_report_cause(compiler, arena_printf(compiler->arena, "Loading ext_pillar %s", name), &err);
    else if (data->type == VALUE_MAP)
        map_merge_by(pillar, data, merging);
    else if (value_truthy(data))
        compiler_report(compiler, "ext_pillar %s gave a %s, not a dictionary", name, value_type_name(data));
}

static void add_entry(struct compiler *compiler, const struct value *entry, struct value *list)
{
    if (entry->type != VALUE_MAP) {
        compiler_report(compiler,
                        "The \"ext_pillar\" option is malformed: each entry must be NAME: SETTINGS");
        return;
    }
    for (size_t i = 0; i < entry->count; i++) {
        if (!list_contains(compiler->config.exclude_ext_pillar, entry->entries[i].key) &&
            !list_contains(compiler->config.disable_pillars, entry->entries[i].key)) {
            struct value *source = value_map(compiler->arena);

            map_put(source, entry->entries[i].key, entry->entries[i].value);
            list_append(list, source);
        }
    }
}

static bool may_be_demanded(struct compiler *compiler, const struct value *entry)
{
    for (size_t i = 0; i < entry->count; i++) {
        if (!list_contains(compiler->config.on_demand_ext_pillar, entry->entries[i].key)) {
            compiler_report(compiler, "on_demand_ext_pillar does not allow the ext_pillar %s",
                            value_str(compiler->arena, entry->entries[i].key));
            return false;
        }
    }
    return true;
}

struct value *external_sources(struct compiler *compiler)
{
    const struct value *entries = compiler->config.ext_pillar;
    const struct value *demanded = compiler->request.ext;
    struct value *list = value_list(compiler->arena);

    for (size_t i = 0; i < entries->count; i++)
        add_entry(compiler, entries->items[i], list);
    if (demanded && may_be_demanded(compiler, demanded))
        add_entry(compiler, demanded, list);
    return list;
}
