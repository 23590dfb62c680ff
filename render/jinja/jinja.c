#include "render/jinja/jinja.h"

#include "render/jinja/block.h"
#include "render/jinja/copy_on_write.h"
#include "render/jinja/salt.h"
#include "render/jinja/stack.h"
#include "render/jinja/template.h"
#include "render/jinja/tpl_vars.h"

static void set_map(struct value *variables, const char *name, const struct value *map)
{
    map_set(variables, name, map ? map : value_map(variables->arena));
}

static struct value *make_globals(struct render *render)
{
    const struct render_source *source = render->source;
    struct value *globals = value_map(render->arena);

    map_set(globals, "salt", salt_new(render));
    set_map(globals, "grains", source->host->grains);
    set_map(globals, "pillar", source->host->pillar);
    set_map(globals, "opts", source->host->config->values);
    set_map(globals, "proxy", NULL);
    map_set_text(globals, "saltenv", source_saltenv(source));
    map_set_text(globals, "sls", source->sls ? source->sls : "");
    tpl_vars_describe(globals, source);
    if (source->stack_config)
        stack_add_globals(render, globals);
    if (source->context)
        map_update(globals, source->context);
    return globals;
}

static const struct template *parse(struct render *render, struct bytes whole)
{
    const struct render_source *source = render->source;
    struct bytes text = whole;

    if (!syntax_from_config(&render->syntax, source->host->config, source->sls && *source->sls,
                            render->err) ||
        !syntax_take_header(&render->syntax, render->arena, &text, render->err))
        return NULL;
    return template_parse(render, source->name, whole, text, text.len != whole.len);
}

static bool render_text(struct render *render, struct bytes whole)
{
    const struct template *template = parse(render, whole);

    if (!template || !block_run_page(render, template, NULL))
        return false;
    if (bytes_ends_with(whole, BYTES("\n")))
        buffer_add_char(&render->out, '\n'); /* Jinja drops the last one, and Salt puts it back */
    return true;
}

static bool keep_changes(struct render *render, struct arena *arena)
{
    const struct render_source *source = render->source;

    if (!source->changed_context || !render->saved_containers)
        return true;
    if (!copy_on_write_pass_data(render, (struct value *)source->context))
        return false;
    map_update(source->changed_context, value_copy(arena, source->context));
    return true;
}

struct value *jinja_render(struct arena *arena, const struct render_source *source, struct value *input,
                           struct error *err)
{
    /* A state run has checked its own. Elsewhere, defaults would take the place of what failed. */
    if (!source->host->run.low && value_truthy(map_get(source->host->pillar, "_errors")) &&
        !source->host->compiling_pillar && !source->is_only_shown) {
        error_format(err, "%s is not rendered, since the pillar has errors: pillar.items shows them",
                     source->name);
        return NULL;
    }

    struct render render = {arena_new(), source, err};
    struct value *text = NULL;

    render.globals = make_globals(&render);
    render.loaded = value_map(render.arena);
    render.regexes = value_map(render.arena);
    if (render_text(&render, input->text) && keep_changes(&render, arena))
        text = value_string(arena, buffer_bytes(&render.out));
    else if (!render.failures)
        error_format_prefix(err, "%s", source->name);
    copy_on_write_restore(&render);
    buffer_free(&render.out);
    arena_free(render.arena);
    return text;
}

/* A filter that is missing outside any `if` fails the parsing, but only at its end. */
struct value *jinja_missing(struct arena *arena, const struct render_source *source, struct error *err)
{
    struct render render = {arena, source, err, .missing = value_list(arena)};

    return parse(&render, source_without_bom(source->text)) || render.missing->count ? render.missing : NULL;
}
