#include "render/renderer.h"

#include "common/base/log.h"
#include "common/format/json.h"
#include "common/format/yaml.h"
#include "common/value/redact.h"
#include "render/custom.h"
#include "render/excerpt.h"
#include "render/gpg.h"
#include "render/jinja/jinja.h"

/* Jinja's output has other line numbers than the file, so the error says which it means. */
static struct value *misread(const struct render_source *source, struct bytes text, size_t line,
                             struct error *err)
{
    excerpt_locate(err, source, (struct excerpt){source->name, text, line, source->text});
    if (!bytes_equal(text, source_without_bom(source->text)))
        excerpt_note(err, "These are the lines as rendered, without what the template filled in.");
    return NULL;
}

/* The loader has limited the depth. */
static void mark_ordered(struct value *data)
{
    if (data->type == VALUE_MAP)
        data->ordered = true;
    for (size_t i = 0; (data->type == VALUE_MAP || data->type == VALUE_LIST) && i < data->count; i++)
        mark_ordered(data->type == VALUE_MAP ? data->entries[i].value : data->items[i]);
}

static struct value *as_rendered(struct arena *arena, struct value *data)
{
    mark_ordered(data);
    return value_truthy(data) ? data : value_map(arena);
}

static struct value *render_yaml(struct arena *arena, const struct render_source *source, struct value *input,
                                 struct error *err)
{
    size_t line = 1;
    struct value *data = yaml_load_located(arena, input->text, &line, err);

    return data ? as_rendered(arena, data) : misread(source, input->text, line, err);
}

static struct value *render_yamlex(struct arena *arena, const struct render_source *source,
                                   struct value *input, struct error *err)
{
    size_t line = 1;
    struct value *data = yamlex_load_located(arena, input->text, &line, err);

    return data ? as_rendered(arena, data) : misread(source, input->text, line, err);
}

static struct value *render_json(struct arena *arena, const struct render_source *source, struct value *input,
                                 struct error *err)
{
    struct bytes text = input->text;
    size_t line = 1;

    if (bytes_starts_with(text, BYTES("#!")))
        text = bytes_from(text, strcspn(text.data, "\n"));
    if (!bytes_trim(text).len)
        return value_map(arena);

    struct value *data = json_load_located(arena, text, &line, err);

    return data ? data : misread(source, input->text, line, err);
}

static const struct renderer {
    const char *name;
    renderer_stage *run;
    bool takes_data; /* as well as text */
} renderers[] = {
    {"jinja", jinja_render}, {"yaml", render_yaml},     {"yamlex", render_yamlex},
    {"json", render_json},   {"gpg", gpg_render, true},
};

/* A custom one has no `run`. */
static const struct renderer *find_renderer(struct arena *arena, const struct render_source *source,
                                            struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(renderers); i++) {
        if (bytes_is(name, renderers[i].name))
            return &renderers[i];
    }
    if (!custom_renderer_exists(source, arena, name))
        return NULL;

    struct renderer *custom = arena_alloc(arena, sizeof *custom);

    *custom = (struct renderer){arena_copy(arena, name), NULL, true};
    return custom;
}

static bool is_allowed(const struct config *config, struct bytes name)
{
    const struct value wanted = {.type = VALUE_TEXT, .text = name};

    return (!config->renderer_whitelist->count || list_contains(config->renderer_whitelist, &wanted)) &&
           !list_contains(config->renderer_blacklist, &wanted) &&
           !list_contains(config->disable_renders, &wanted);
}

/* What the first line names, unless that is an interpreter's path. */
static struct bytes choose_pipeline(struct bytes text, const char *fallback)
{
    struct bytes pipeline = bytes_of(fallback ? fallback : "");

    if (bytes_starts_with(text, BYTES("#!")) && !bytes_starts_with(text, BYTES("#!/")))
        bytes_cut(bytes_from(text, strlen("#!")), BYTES("\n"), &pipeline, &text);
    pipeline = bytes_trim(pipeline);
    if (bytes_is(pipeline, "yaml_jinja"))
        return BYTES("jinja|yaml");
    return bytes_is(pipeline, "json_jinja") ? BYTES("jinja|json") : pipeline;
}

struct value *renderer_names(struct arena *arena, const struct render_source *source)
{
    struct value *names = list_split(
        arena, choose_pipeline(source_without_bom(source->text), source->host->config->renderer), BYTES("|"));

    for (size_t i = 0; i < names->count; i++)
        names->items[i] = value_string(arena, bytes_trim(names->items[i]->text));
    return names;
}

bool renderer_exists(struct arena *arena, const struct render_source *source, const char *name)
{
    return find_renderer(arena, source, bytes_of(name)) != NULL;
}

/* Fills `stages`, which ends with NULL, so that nothing runs unless all of it can. */
static bool plan(struct arena *arena, const struct render_source *source, struct bytes pipeline,
                 const struct renderer **stages, struct error *err)
{
    size_t count = 0;

    for (bool more = true; more;) {
        struct bytes name;

        more = bytes_cut(pipeline, BYTES("|"), &name, &pipeline);
        name = bytes_trim(name);
        if (!is_allowed(source->host->config, name)) {
            log_warning("%s: the renderer '%.*s' is skipped, as renderer_whitelist or renderer_blacklist "
                        "rules it out",
                        source->name, BYTES_ARGS(name));
            continue;
        }
        stages[count] = find_renderer(arena, source, name);
        if (!stages[count++])
            return error_set(err, "%s, line 1: the renderer '%.*s' is not available", source->name,
                             BYTES_ARGS(name));
    }
    return count ||
           error_set(err, "%s: renderer_whitelist or renderer_blacklist rules out all of its renderers",
                     source->name);
}

/* Text gets back the BOM that its file had, and with `line_ends` those too. */
static struct value *as_saved(struct arena *arena, struct bytes saved, bool line_ends, struct value *text)
{
    struct bytes bom = bytes_slice(saved, 0, saved.len - source_without_bom(saved).len);
    bool crlf = line_ends && memmem(saved.data, saved.len, "\r\n", 2) &&
                !memmem(text->text.data, text->text.len, "\r\n", 2);
    struct buffer restored = {0};

    if (!bom.len && !crlf)
        return text;
    buffer_add(&restored, bom);
    for (size_t i = 0; i < text->text.len; i++) {
        if (crlf && text->text.data[i] == '\n')
            buffer_add_char(&restored, '\r');
        buffer_add_char(&restored, text->text.data[i]);
    }
    return value_from_buffer(arena, &restored);
}

/* Any stage, and any function that a template calls, may have quoted a value. */
static struct value *fail_without_secrets(struct arena *arena, const struct render_source *source,
                                          struct error *err)
{
    int code = err->code;

    error_format(err, "%s", redact_pillar_values(arena, source->host->pillar, err->text));
    err->code = code;
    return NULL;
}

struct value *renderer_run(struct arena *arena, const struct render_source *source, const char *pipeline,
                           struct error *err)
{
    struct bytes text = source_without_bom(source->text);
    struct bytes names = choose_pipeline(text, pipeline ? pipeline : source->host->config->renderer);
    const struct renderer **stage = arena_array(arena, names.len + 2, sizeof *stage);
    struct value *data = value_string(arena, text);

    if (!bytes_trim(text).len)
        return value_map(arena);
    if (!plan(arena, source, names, stage, err))
        return NULL;
    for (; data && *stage; stage++) {
        if (!(*stage)->takes_data && !value_is_string(data)) {
            error_format(err, "%s: the renderer '%s' takes text, but the one before it gives data",
                         source->name, (*stage)->name);
            return NULL;
        }
        data = (*stage)->run ? (*stage)->run(arena, source, data, err)
                             : custom_renderer_run(arena, source, bytes_of((*stage)->name), data, err);
    }
    if (!data)
        return fail_without_secrets(arena, source, err);
    return value_is(data, VALUE_TEXT) && stage[-1]->run == jinja_render
               ? as_saved(arena, source->text, true, data)
               : data;
}

static struct value *run_python_template(struct arena *arena, const struct render_source *source,
                                         struct error *err)
{
    if (!is_allowed(source->host->config, BYTES("py"))) {
        error_format(err, "%s: renderer_whitelist or renderer_blacklist rules out py", source->name);
        return NULL;
    }

    struct value *text = custom_renderer_run(arena, source, BYTES("py"),
                                             value_string(arena, source_without_bom(source->text)), err);

    if (!text)
        return fail_without_secrets(arena, source, err);
    if (value_is_string(text))
        return text;
    error_format(err, "%s: a template's run() must return text", source->name);
    return NULL;
}

bool renderer_is_template_engine(const char *name)
{
    return strcmp(name, "jinja") == 0 || strcmp(name, "py") == 0;
}

struct value *renderer_run_template(struct arena *arena, const struct render_source *source,
                                    const char *engine, struct error *err)
{
    if (strcmp(engine, "py") == 0)
        return run_python_template(arena, source, err);
    if (!renderer_is_template_engine(engine)) {
        error_format(err, "%s: the template engine '%s' is not available", source->name, engine);
        return NULL;
    }

    struct value *text =
        jinja_render(arena, source, value_string(arena, source_without_bom(source->text)), err);

    return text ? as_saved(arena, source->text, false, text) : fail_without_secrets(arena, source, err);
}
