#include "render/jinja/tpl_vars.h"

struct bytes tpl_vars_dir_of(struct bytes name)
{
    const char *slash = memrchr(name.data, '/', name.len);

    return bytes_slice(name, 0, slash ? (size_t)(slash - name.data) : 0);
}

static char *replaced(struct arena *arena, struct bytes text, char old, char new)
{
    char *copy = arena_copy(arena, text);

    for (char *found = strchr(copy, old); found && old != new; found = strchr(found, old))
        *found = new;
    return copy;
}

static void describe_file(struct value *variables, struct bytes file, struct bytes dir)
{
    map_set(variables, "tplfile", value_string(variables->arena, file));
    map_set(variables, "tpldir", value_string(variables->arena, dir.len ? dir : BYTES(".")));
    map_set_text(variables, "tpldot", replaced(variables->arena, dir, '/', '.'));
}

/* The end of `path` that an SLS of that name stands for. Without a name, that is the last step. */
static struct bytes sls_file(struct arena *arena, struct bytes path, const char *sls)
{
    static const char *const endings[] = {".sls", "/init.sls"};
    size_t dir_len = tpl_vars_dir_of(path).len;

    if (!sls || !*sls)
        return bytes_from(path, dir_len + (path.data[dir_len] == '/'));
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct bytes file =
            bytes_of(arena_printf(arena, "%s%s", replaced(arena, bytes_of(sls), '.', '/'), endings[i]));

        if (bytes_ends_with(path, file))
            return file;
    }
    return bytes_of(sls);
}

void tpl_vars_describe(struct value *variables, const struct render_source *source)
{
    static const struct {
        const char *name;
        char separator;
    } spellings[] = {{"slspath", '/'}, {"slsdotpath", '.'}, {"slscolonpath", ':'}, {"sls_path", '_'}};
    const char *path = source->path ? source->path : source->name;
    struct bytes file = sls_file(variables->arena, bytes_of(path), source->sls);
    struct bytes dir = tpl_vars_dir_of(file);

    map_set_text(variables, "tplpath", path);
    describe_file(variables, file, dir);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        map_set_text(variables, spellings[i].name,
                     replaced(variables->arena, dir, '/', spellings[i].separator));
}

struct bytes tpl_vars_dir(const struct render *render)
{
    return value_content(map_get(render->tpl_vars ? render->tpl_vars : render->globals, "tpldir"));
}

bool tpl_vars_is_relative(struct bytes written)
{
    return bytes_starts_with(written, BYTES("./")) || bytes_starts_with(written, BYTES("../"));
}

void tpl_vars_enter(struct render *render, const char *name, struct bytes written)
{
    struct value *tpl_vars = value_map(render->arena);

    describe_file(tpl_vars, written,
                  tpl_vars_is_relative(written) ? tpl_vars_dir(render) : tpl_vars_dir_of(bytes_of(name)));
    render->tpl_vars = tpl_vars;
}

size_t tpl_vars_add_steps(struct value *steps, struct bytes path)
{
    size_t climbs = 0;

    for (bool more = true; more;) {
        struct bytes step;

        more = bytes_cut(path, BYTES("/"), &step, &path);
        if (!bytes_is(step, "..")) {
            if (step.len && !bytes_is(step, "."))
                list_append(steps, value_string(steps->arena, step));
        } else if (steps->count) {
            list_remove(steps, steps->count - 1);
        } else {
            climbs++;
        }
    }
    return climbs;
}

const char *tpl_vars_resolve(struct arena *arena, struct bytes dir, struct bytes written)
{
    struct value *steps = value_list(arena);
    struct buffer name = {0};

    if (bytes_has_nul(written) || (tpl_vars_is_relative(written) && tpl_vars_add_steps(steps, dir)) ||
        tpl_vars_add_steps(steps, written))
        return NULL;
    for (size_t i = 0; i < steps->count; i++) {
        buffer_add(&name, (struct bytes){"/", i != 0});
        buffer_add(&name, steps->items[i]->text);
    }
    return buffer_finish(&name, arena).data;
}
