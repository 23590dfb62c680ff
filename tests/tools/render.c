/*
 * Lets tests render files without a tree on disk. Standard input is a msgpack list of cases, each a map with
 * `text` and any of name, sls, pipeline, options, grains, pillar, context and files. Standard output gets a
 * list of {result} or {error}, each with `pillar` as the render left it.
 */
#include <errno.h>

#include "modules/modules.h"
#include "render/renderer.h"
#include "tests/tools/cases.h"

static bool load(void *files, UNUSED struct arena *arena, UNUSED const char *saltenv, const char *name,
                 struct bytes *text, struct error *err)
{
    const struct value *found = map_get(files, name);

    *text = value_content(found);
    errno = ENOENT;
    return found || error_errno(err, "%s", name);
}

static struct value *map_or_empty(struct arena *arena, const struct value *fields, const char *name)
{
    return map_get(fields, name) ? map_get(fields, name) : value_map(arena);
}

static struct value *run_case(struct arena *arena, const struct value *fields)
{
    struct error err;
    struct value *answer = value_map(arena);
    struct config *config = config_from_values(ROLE_MINION, map_or_empty(arena, fields, "options"), &err);
    struct host host = host_init((struct host_spec){.arena = arena,
                                                    .config = config,
                                                    .functions = &exec_registry,
                                                    .grains = map_or_empty(arena, fields, "grains"),
                                                    .pillar = map_or_empty(arena, fields, "pillar")});
    struct render_source source = {
        .host = &host,
        .text = value_content(map_get(fields, "text")),
        .name = map_cstring(fields, "name") ? map_cstring(fields, "name") : "case",
        .sls = map_cstring(fields, "sls"),
        .context = map_get(fields, "context"),
        .loader = &(struct template_loader){load, map_get(fields, "files")},
    };
    const struct value *result =
        config ? renderer_run(arena, &source, map_cstring(fields, "pipeline"), &err) : NULL;

    map_set(answer, result ? "result" : "error", result ? result : value_text(arena, err.text));
    map_set(answer, "pillar", host.pillar);
    config_free(config);
    return answer;
}

int main(void)
{
    return answer_cases(run_case);
}
