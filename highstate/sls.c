#include "highstate/sls.h"

#include <errno.h>

#include "common/value/print.h"
#include "highstate/catalog.h"
#include "highstate/high.h"
#include "render/renderer.h"

enum {
    FIRST_ORDER = 10000,
    DEEPEST_INCLUDE = 100,
};

struct sls_compiler {
    struct session *session;
    struct value *high;
    int64_t next_order;
    struct value *files; /* {"saltenv:path": the name that it was read under} */
};

struct sls_file {
    struct render_source source;
    const struct sls_file *includer;
    size_t depth;
    const char *alias; /* or NULL */
    bool is_data;      /* that came from no file */
    bool stands_alone; /* it may not include or exclude */
};

static void gather(struct sls_compiler *gathering, struct sls_file file);

static const char *label(const struct sls_file *file)
{
    if (file->alias)
        return file->alias;
    return file->source.sls ? file->source.sls : file->source.name;
}

static void gather_matching(struct sls_compiler *gathering, const char *saltenv, const char *pattern,
                            const struct sls_file *includer)
{
    const struct value *names = catalog_expand(gathering->session, saltenv, pattern);

    for (size_t i = 0; i < names->count; i++) {
        struct render_source source = {&gathering->session->host, .saltenv = saltenv,
                                       .sls = names->items[i]->text.data};

        gather(gathering, (struct sls_file){source, includer, includer ? includer->depth + 1 : 0});
    }
}

/* One leading dot is the includer's directory, and each further one its parent. NULL above the root. */
static const char *absolute_name(struct arena *arena, const struct sls_file *includer, const char *name)
{
    size_t dots = strspn(name, ".");
    char *path = arena_copy(arena, bytes_of(includer->source.sls ? includer->source.name : ""));
    struct bytes package = bytes_of(path);

    if (!dots)
        return name;
    for (size_t level = 0; level < dots; level++) {
        const char *last = memrchr(package.data, '/', package.len);

        if (!package.len)
            return NULL;
        package.len = last ? (size_t)(last - package.data) : 0;
    }
    for (char *slash; (slash = strchr(path, '/'));)
        *slash = '.';
    return arena_printf(arena, "%.*s%s%s", BYTES_ARGS(package), package.len && name[dots] ? "." : "",
                        name + dots);
}

/* `item` is a name, or {saltenv: name}. */
static void include(struct sls_compiler *gathering, const struct sls_file *file, const struct value *item)
{
    struct arena *arena = gathering->session->arena;
    bool elsewhere = item->type == VALUE_MAP && item->count == 1;
    const char *saltenv = elsewhere ? value_str(arena, item->entries[0].key) : file->source.saltenv;
    const char *written = value_str(arena, elsewhere ? item->entries[0].value : item);
    const char *name = absolute_name(arena, file, written);

    /* An include of dots alone names a directory, which Salt then calls by its name and a dot. */
    if (name && *name && !written[strspn(written, ".")])
        gather(gathering, (struct sls_file){{&gathering->session->host, .saltenv = saltenv, .sls = name},
                                            file,
                                            file->depth + 1,
                                            arena_printf(arena, "%s.", name)});
    else if (name)
        gather_matching(gathering, saltenv, name, file);
    else
        session_error(gathering->session,
                      "The relative include '%s' in SLS '%s:%s' leads above the root of the tree", written,
                      saltenv, label(file));
}

static struct value *declare(struct sls_compiler *gathering, const struct sls_file *file,
                             struct entry written)
{
    struct value *body = high_declaration(gathering->session, written, label(file));

    if (body && !map_get(body, "__sls__"))
        map_set(body, "__sls__", file->is_data ? value_null() : value_text(body->arena, label(file)));
    if (body && !map_get(body, "__env__"))
        map_set_text(body, "__env__", file->source.saltenv);
    return body;
}

static void number_states(struct sls_compiler *gathering, struct value *body)
{
    struct arena *arena = gathering->session->arena;
    const struct value *key = value_text(arena, "order");

    for (size_t i = 0; i < body->count; i++) {
        if (!high_is_declared(body->entries[i].key) || high_argument(body->entries[i].value, key))
            continue;

        struct value *order = value_map(arena);

        map_put(order, key, value_int(arena, gathering->next_order++));
        list_append(body->entries[i].value, order);
    }
}

static void add_state(struct sls_compiler *gathering, const struct sls_file *file, struct entry written,
                      struct value *added)
{
    struct session *session = gathering->session;
    struct value *body = declare(gathering, file, written);
    const struct value *earlier = map_find(gathering->high, written.key);
    struct value *includers = value_list(session->arena);

    if (!body)
        return;
    if (earlier) {
        session_error(
            session, "The ID '%s' is in both SLS '%s:%s' and SLS '%s:%s', but an ID may be used only once",
            written.key->text.data, value_str(session->arena, map_get(earlier, "__env__")),
            value_str(session->arena, map_get(earlier, "__sls__")), file->source.saltenv, label(file));
        return;
    }
    for (const struct sls_file *outer = file->includer; outer; outer = outer->includer)
        list_append_text(includers, label(outer));
    if (includers->count)
        map_set(body, "__sls_included_from__", includers);
    map_put(gathering->high, written.key, body);
    list_append(added, body);
}

static void add_extensions(struct sls_compiler *gathering, const struct sls_file *file,
                           const struct value *written)
{
    if (written->type != VALUE_MAP) {
        session_error(gathering->session, "'extend' in SLS '%s' must be a dictionary", label(file));
        return;
    }
    for (size_t i = 0; i < written->count; i++) {
        const struct value *body = declare(gathering, file, written->entries[i]);
        struct value *extension = value_map(gathering->session->arena);

        if (!body)
            continue;
        map_put(extension, written->entries[i].key, body);
        list_append(high_pending(gathering->high, "__extend__"), extension);
    }
}

/* What a file includes is numbered before its own states, wherever the `include` is written. */
static void add_data(struct sls_compiler *gathering, const struct sls_file *file, const struct value *data)
{
    const struct value *includes = map_get(data, "include");
    struct value *added = value_list(gathering->session->arena);

    if (data->type != VALUE_MAP) {
        session_error(gathering->session, "SLS '%s' must render to a dictionary, not a %s", label(file),
                      value_type_name(data));
        return;
    }
    if (file->stands_alone && (includes || map_get(data, "exclude"))) {
        session_error(gathering->session,
                      "The '%s' declaration found on '%s' is invalid when rendering single templates",
                      includes ? "include" : "exclude", label(file));
        return;
    }
    if (includes && includes->type != VALUE_LIST)
        session_error(gathering->session, "'include' in SLS '%s' must be a list", label(file));
    for (size_t i = 0; i < data->count; i++) {
        struct entry entry = data->entries[i];

        if (value_is_text(entry.key, "extend"))
            add_extensions(gathering, file, entry.value);
        else if (value_is_text(entry.key, "exclude") || value_is_text(entry.key, "__exclude__"))
            high_exclude(gathering->session, gathering->high, entry.value);
        else if (!value_is_text(entry.key, "include") && high_is_declared(entry.key))
            add_state(gathering, file, entry, added);
    }
    for (size_t i = 0; includes && includes->type == VALUE_LIST && i < includes->count; i++)
        include(gathering, file, includes->items[i]);
    for (size_t i = 0; gathering->session->host.config->state_auto_order && i < added->count; i++)
        number_states(gathering, added->items[i]);
}

static void render(struct sls_compiler *gathering, const struct sls_file *file)
{
    struct error err;
    const struct value *data = renderer_run(gathering->session->arena, &file->source, NULL, &err);

    if (data)
        add_data(gathering, file, data);
    else
        session_error(gathering->session, "Rendering SLS '%s:%s' failed: %s", file->source.saltenv,
                      label(file), err.text);
}

/* One file has several names: web, web.init and web/init. */
static void render_once(struct sls_compiler *gathering, const struct sls_file *file)
{
    struct session *session = gathering->session;
    const char *key = arena_printf(session->arena, "%s:%s", file->source.saltenv, file->source.name);
    bool is_first = !map_get(gathering->files, key);

    if (is_first)
        map_set_text(gathering->files, key, label(file));
    map_set(map_within(session->rendered, file->source.saltenv), file->source.sls,
            map_get(gathering->files, key));
    if (is_first)
        render(gathering, file);
}

static void gather(struct sls_compiler *gathering, struct sls_file file)
{
    struct session *session = gathering->session;
    const char *saltenv = file.source.saltenv;
    const char *sls = file.source.sls;
    struct error err;

    if (map_get(map_within(session->rendered, saltenv), sls))
        return;
    map_set_text(map_within(session->rendered, saltenv), sls, sls);
    if (file.depth > DEEPEST_INCLUDE)
        session_error(session, "SLS '%s:%s' is included more than %d deep", saltenv, sls, DEEPEST_INCLUDE);
    else if (catalog_read(session, &file.source, &err))
        render_once(gathering, &file);
    else if (err.code != ENOENT)
        session_error(session, "Cannot read SLS '%s:%s': %s", saltenv, sls, err.text);
    else if (file.includer)
        session_error(session, "There is no SLS '%s' in the environment '%s', but SLS '%s' includes it", sls,
                      saltenv, label(file.includer));
    else
        session_error(session, "No matching sls found for '%s' in env '%s'", sls, saltenv);
}

static struct sls_compiler start(struct session *session)
{
    return (struct sls_compiler){session, value_map(session->arena), FIRST_ORDER, value_map(session->arena)};
}

struct value *sls_render_matches(struct session *session, const struct value *matches)
{
    struct sls_compiler gathering = start(session);

    for (size_t i = 0; i < matches->count; i++) {
        const char *saltenv = value_str(session->arena, matches->entries[i].key);
        const struct value *names = matches->entries[i].value;

        for (size_t j = 0; j < names->count; j++)
            gather_matching(&gathering, saltenv, value_str(session->arena, names->items[j]), NULL);
    }
    return gathering.high;
}

struct value *sls_render_source(struct session *session, const struct render_source *source,
                                bool stands_alone)
{
    struct sls_compiler gathering = start(session);

    render(&gathering, &(struct sls_file){*source, .stands_alone = stands_alone});
    return gathering.high;
}

struct value *sls_take_data(struct session *session, const struct value *data, const char *saltenv)
{
    struct sls_compiler gathering = start(session);

    add_data(&gathering, &(struct sls_file){{.name = "<data>", .saltenv = saltenv}, .is_data = true}, data);
    return gathering.high;
}
