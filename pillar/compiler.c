#include "pillar/compiler.h"

#include "common/base/log.h"
#include "common/target/target.h"

static void set_option(struct value *values, const char *name, const char **field, const char *setting)
{
    *field = setting;
    map_set(values, name, setting ? value_text(values->arena, setting) : value_null());
}

/* Templates see the minion's id, grains and environments in `opts`. */
static void adapt_config(struct compiler *compiler)
{
    struct config *config = &compiler->config;
    struct value *values = value_map(compiler->arena);

    map_update(values, config->values);
    set_option(values, "id", &config->id, compiler->request.id);
    set_option(values, "saltenv", &config->saltenv, compiler->request.saltenv);
    set_option(values, "pillarenv", &config->pillarenv, compiler->request.pillarenv);
    set_option(values, "file_client", &config->file_client, "local");
    map_set_text(values, "minion_id", compiler->request.id);
    map_set(values, "grains", compiler->host.grains);
    config->values = values;
}

struct compiler *compiler_new(struct arena *arena, const struct config *config,
                              const struct registry *functions, const struct pillar_request *request)
{
    struct compiler *compiler = arena_alloc(arena, sizeof *compiler);
    struct value *grains = request->grains ? value_copy(arena, request->grains) : value_map(arena);
    struct error err;

    *compiler = (struct compiler){
        .arena = arena,
        .request = pillar_request_resolved(config, request),
        .config = *config,
        .host = host_init((struct host_spec){
            .arena = arena, .config = &compiler->config, .functions = functions, .grains = grains}),
        .errors = value_list(arena),
    };
    if (config->role == ROLE_MASTER) /* a minion chooses its grains, but not who it is */
        map_set_text(grains, "id", request->id);
    compiler->host.compiling_pillar = true;
    compiler->pillar_to_match = compiler->host.pillar;
    adapt_config(compiler);

    const char *strategy = config->pillar_source_merging_strategy;

    if (strcmp(strategy, "smart") == 0 && config->renderer && strstr(config->renderer, "yamlex"))
        strategy = "aggregate";
    if (!merge_options_parse(&compiler->merging, strategy, config->pillar_merge_lists, &err))
        compiler_report(compiler, "%s", err.text);
    return compiler;
}

void compiler_note_environments(struct compiler *compiler, bool has_pillarenv)
{
    compiler->has_environments = true;
    compiler->has_pillarenv |= has_pillarenv;
}

void compiler_report(struct compiler *compiler, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *message = arena_vprintf(compiler->arena, format, arguments);

    va_end(arguments);
    log_error("Pillar render error for %s: %s", compiler->request.id, message);
    list_append_text(compiler->errors, message);
}

void compiler_report_cause(struct compiler *compiler, const char *what, const struct error *cause)
{
    if (!compiler->config.pillar_safe_render_error) {
        compiler_report(compiler, "%s failed, render error:\n%s", what, cause->text);
        return;
    }
    log_error("Pillar render error for %s: %s failed:\n%s", compiler->request.id, what, cause->text);
    list_append(compiler->errors,
                value_printf(compiler->arena, "%s failed; the master's log has the cause", what));
}

void compiler_note_origin(struct compiler *compiler, const struct pillar_origin *origin,
                          const struct value *data)
{
    if (!compiler->origins || !data->count)
        return;

    struct value *note = value_map(compiler->arena);

    map_set_text(note, origin->saltenv ? "sls" : "ext_pillar", origin->name);
    if (origin->saltenv) {
        map_set_text(note, "saltenv", origin->saltenv);
        map_set_text(note, "file", origin->path);
        map_set(note, "text", value_string(compiler->arena, origin->text));
    }
    map_set_text(note, "mount", origin->mount ? origin->mount : "");
    map_set(note, "data", value_copy(compiler->arena, data));
    list_append(compiler->origins, note);
}

struct value *compiler_nodegroups(const struct compiler *compiler, struct error *err)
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
