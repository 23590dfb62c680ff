#include "modules/exec/state/check.h"

#include "common/pattern/regex.h"
#include "common/registry/registry.h"
#include "modules/exec/admin/words.h"
#include "render/jinja/jinja.h"
#include "store/files/client.h"

void inspection_note(const struct inspection *inspection, const char *kind, size_t line, const char *format,
                     ...)
{
    struct arena *arena = inspection->call->arena;
    va_list arguments;

    va_start(arguments, format);
    list_append(
        list_within(inspection->report, kind),
        value_printf(arena, "%s:%zu: %s", inspection->label, line, arena_vprintf(arena, format, arguments)));
    va_end(arguments);
}

bool inspection_brings(const struct inspection *inspection, const char *folder, const char *module)
{
    for (size_t i = 0; i < inspection->files->count; i++) {
        const char *name = word_at(inspection->files, i);

        if (str_starts(name, folder) && name[strlen(folder)] == '/' && strstr(name + strlen(folder), module))
            return true;
    }
    return false;
}

static void inspect_calls(const struct inspection *inspection)
{
    struct call *call = inspection->call;
    struct regex *regex = regex_compile(
        call->arena, BYTES("\\bsalt(?:\\[['\"](\\w+)\\.(\\w+)['\"]\\]|\\.(\\w+)\\.(\\w+)\\()"), 0, call->err);
    enum regex_result found = regex_find(regex, inspection->text, REGEX_ANYWHERE, call->err);

    for (; found == REGEX_FOUND; found = regex_find_next(regex, call->err)) {
        size_t first = regex_group(regex, 1).data ? 1 : 3;
        const char *module = arena_copy(call->arena, regex_group(regex, first));
        const char *name =
            arena_printf(call->arena, "%s.%.*s", module, BYTES_ARGS(regex_group(regex, first + 1)));

        if (!inspection_brings(inspection, "_modules", module) &&
            !registry_find(call->host->functions, call->host, name))
            inspection_note(
                inspection, "lacking",
                bytes_line_at(inspection->text, (size_t)(regex_group(regex, 0).data - inspection->text.data)),
                "the function %s", name);
    }
}

static void inspect_template(const struct inspection *inspection, const struct render_source *source)
{
    struct call *call = inspection->call;
    const struct value *missing = jinja_missing(call->arena, source, call->err);

    if (!missing)
        inspection_note(inspection, "unchecked", 1, "its Jinja cannot be read: %s",
                        str_before(call->arena, call->err->text, "\n"));
    for (size_t i = 0; missing && i < missing->count; i++)
        inspection_note(inspection, "lacking", (size_t)map_get(missing->items[i], "line")->integer, "%s",
                        map_cstring(missing->items[i], "what"));
    inspect_calls(inspection);
}

static void inspect_sls(const struct inspection *inspection, const struct render_source *source)
{
    struct arena *arena = inspection->call->arena;
    const struct value *stages = renderer_names(arena, source);

    for (size_t i = 0; i < stages->count; i++) {
        const char *name = word_at(stages, i);

        if (!inspection_brings(inspection, "_renderers", name) && !renderer_exists(arena, source, name))
            inspection_note(inspection, "lacking", 1, "the renderer %s", name);
    }
    if (words_have(stages, "jinja"))
        inspect_template(inspection, source);
    if (words_have(stages, "yaml") && !str_is(basename(source->name), "top.sls"))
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

static bool inspect_environment(struct inspection *inspection, const char *saltenv)
{
    struct call *call = inspection->call;

    inspection->files =
        file_client_list(call->host, call->arena, (struct salt_url){"", saltenv}, LISTING_FILES, call->err);
    for (size_t i = 0; inspection->files && i < inspection->files->count; i++) {
        const char *name = word_at(inspection->files, i);
        bool is_sls = str_ends(name, ".sls");
        struct render_source source = {call->host, .name = name, .saltenv = saltenv,
                                       .sls = is_sls ? name : NULL};

        if (!is_sls && !is_template(name))
            continue;
        if (!file_client_read(call->host, call->arena, (struct salt_url){name, saltenv}, &source.text,
                              call->err))
            return false;
        inspection->label =
            str_is(saltenv, "base") ? name : arena_printf(call->arena, "%s:%s", saltenv, name);
        inspection->text = source_without_bom(source.text);
        if (is_sls)
            inspect_sls(inspection, &source);
        else
            inspect_template(inspection, &source);
    }
    return inspection->files != NULL;
}

struct value *state_check(struct call *call)
{
    struct inspection inspection = {call, .report = value_map(call->arena)};
    const struct value *saltenvs = call_given(call, "saltenv")
                                       ? call_names(call, "saltenv")
                                       : file_client_environments(call->host, call->arena, call->err);
    const struct value *lacking = list_within(inspection.report, "lacking");

    list_within(inspection.report, "unread");
    list_within(inspection.report, "unchecked");
    for (size_t i = 0; saltenvs && i < saltenvs->count; i++) {
        if (!inspect_environment(&inspection, value_str(call->arena, saltenvs->items[i])))
            return NULL;
    }
    call->retcode = lacking->count > 0;
    return saltenvs ? inspection.report : NULL;
}
