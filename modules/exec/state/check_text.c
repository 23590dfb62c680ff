/* state.check on a tree's files as text, so that every branch of a template is seen. */
#include "common/pattern/regex.h"
#include "common/value/strlist.h"
#include "fileserver/client.h"
#include "modules/exec/state/inspection.h"
#include "render/jinja/jinja.h"

static void inspect_calls(const struct inspection *inspection)
{
    struct call *call = inspection->call;
    struct regex *regex = regex_compile(
        call->arena, BYTES("\\bsalt(?:\\[['\"](\\w+)\\.(\\w+)['\"]\\]|\\.(\\w+)\\.(\\w+)\\()"), 0, call->err);
    enum regex_result found = regex_find(regex, inspection->text, REGEX_ANYWHERE, call->err);

    for (; found == REGEX_FOUND; found = regex_find_next(regex, call->err)) {
        size_t first = regex_group(regex, 1).data ? 1 : 3;
        size_t offset = (size_t)(regex_group(regex, 0).data - inspection->text.data);

        inspect_function(inspection, bytes_line_at(inspection->text, offset),
                         arena_printf(call->arena, "%.*s.%.*s", BYTES_ARGS(regex_group(regex, first)),
                                      BYTES_ARGS(regex_group(regex, first + 1))));
    }
}

void inspect_template(const struct inspection *inspection, const struct render_source *source)
{
    struct call *call = inspection->call;
    const struct value *missing = jinja_missing(call->arena, source, call->err);

    if (!missing)
        inspection_note(inspection, FINDING_UNCHECKED, 1, "its Jinja cannot be read: %s",
                        str_before(call->arena, call->err->text, "\n"));
    for (size_t i = 0; missing && i < missing->count; i++)
        inspection_note(inspection, FINDING_LACKING, (size_t)map_get(missing->items[i], "line")->integer,
                        "%s", map_cstring(missing->items[i], "what"));
    inspect_calls(inspection);
}

static void inspect_sls(const struct inspection *inspection, const struct render_source *source)
{
    struct arena *arena = inspection->call->arena;
    const struct value *stages = renderer_names(arena, source);

    for (size_t i = 0; i < stages->count; i++) {
        const char *name = strlist_at(stages, i);

        if (!renderer_exists(arena, source, name) && !inspection_provides(inspection, CUSTOM_RENDERERS, name))
            inspection_note(inspection, FINDING_LACKING, 1, "the renderer %s", name);
    }
    if (strlist_has(stages, "jinja"))
        inspect_template(inspection, source);
    if ((strlist_has(stages, "yaml") || strlist_has(stages, "yamlex")) &&
        !str_is(basename(source->name), "top.sls"))
        inspect_states(inspection);
}

static bool is_template(const char *name)
{
    static const char *const suffixes[] = {".jinja", ".jinja2", ".j2", ".tmpl", ".tpl"};

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (str_ends(name, suffixes[i]))
            return true;
    }
    return false;
}

bool inspect_environment(struct inspection *inspection, const char *saltenv)
{
    struct call *call = inspection->call;

    inspection->saltenv = saltenv;
    inspection->files =
        fileclient_list(call->host, call->arena, (struct salt_url){"", saltenv}, LISTING_FILES, call->err);
    for (size_t i = 0; inspection->files && i < inspection->files->count; i++) {
        const char *name = strlist_at(inspection->files, i);
        bool is_sls = str_ends(name, ".sls");
        struct render_source source = {call->host, .name = name, .saltenv = saltenv,
                                       .sls = is_sls ? name : NULL};

        if (!is_sls && !is_template(name))
            continue;
        if (!fileclient_read(call->host, call->arena, (struct salt_url){name, saltenv}, &source.text,
                             call->err))
            return false;
        inspection->label = inspection_label(call->arena, saltenv, name);
        inspection->text = source_without_bom(source.text);
        if (is_sls)
            inspect_sls(inspection, &source);
        else
            inspect_template(inspection, &source);
    }
    return inspection->files != NULL;
}
