/* Templates, parsed and run. They get no functions, and no filter that reaches out of the process. */
#include <errno.h>

#include "common/base/file.h"
#include "common/registry/module.h"
#include "common/registry/registry.h"
#include "render/renderer.h"
#include "tests/fuzz/fuzz.h"

#define TEMPLATES "tests/e2e/jinja/templates.txt"

static bool load(UNUSED void *owner, UNUSED struct arena *arena, UNUSED const char *saltenv, const char *name,
                 struct bytes *text, struct error *err)
{
    *text = BYTES("{% macro m(a, b=2) %}{{ a }}{{ caller() if caller }}{% endmacro %}{% set v = 1 %}"
                  "{% block body %}x{% endblock %}");
    errno = ENOENT;
    return strlen(name) % 2 || error_errno(err, "%s", name);
}

static bool reaches_out(struct bytes input)
{
    static const char *const filters[] = {"dns_", "_files", "_file", "is_empty"};
    struct bytes before;
    struct bytes after;

    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (bytes_cut(input, bytes_of(filters[i]), &before, &after))
            return true;
    }
    return false;
}

static bool run(struct arena *arena, struct bytes input)
{
    static const struct module *const no_modules[] = {NULL};
    static const struct registry no_functions = {no_modules};
    struct host host = host_init(
        (struct host_spec){.arena = arena,
                           .config = fuzz_config(),
                           .functions = &no_functions,
                           .grains = fuzz_yaml(arena, "{os: Debian, ipv4: [10.0.0.1]}"),
                           .pillar = fuzz_yaml(arena, "{users: {ann: {uid: 1}}, list: [3, 1, 2]}")});
    struct render_source source = {
        .host = &host, .text = input, .name = "fuzz.sls", .loader = &(struct template_loader){load}};
    struct error err;

    return !reaches_out(input) && renderer_run_template(arena, &source, "jinja", &err);
}

static void seed(struct value *seeds)
{
    struct bytes text;
    struct error err;

    fuzz_require(file_read(seeds->arena, TEMPLATES, &text, &err), err.text);
    list_extend(seeds, list_split(seeds->arena, text, BYTES("\n")));
    list_append_text(seeds, "{% extends 'a' %}{% from 'b' import m %}{% block body %}{{ super() }}{{ m(1) }}"
                            "{% include 'c' %}{% endblock %}");
    list_append_text(seeds, "{{ pillar | json_query('users.*.uid | sort(@)[?@ > `0`] || list[::-1]') }}");
}

const struct fuzz_target jinja_target = {"jinja", seed, run};
