#include "modules/states/file/recurse_layout.h"

#include "common/pattern/filter.h"
#include "fileserver/client.h"
#include "modules/states/file/common.h"

struct source_tree {
    struct call *call;
    struct recurse_layout *layout;
    struct salt_url url; /* its name is empty, or ends with a slash */
    /* All that it has, as {name below it: a link's target, or None}. */
    const struct value *files;
    const struct value *directories;
    const struct value *links;
    struct value *links_to_directories; /* of all sources: {name: None} */
};

static struct value *listed(const struct source_tree *source, enum listing kind)
{
    struct call *call = source->call;
    const struct value *all = fileclient_list(call->host, call->arena, source->url, kind, call->err);
    struct value *below = value_map(call->arena);

    for (size_t i = 0; all && i < all->count; i++) {
        const char *name = all->type == VALUE_MAP ? map_key_text(all, i) : strlist_at(all, i);

        if (!str_starts(name, source->url.name) || !name[strlen(source->url.name)])
            continue;
        name = path_normalized(call->arena, name + strlen(source->url.name));
        if (*name == '/' || path_is_within(name, ".."))
            return call_fail(call, "The file server lists %s, which is outside the source", name);
        if (!str_is(name, "."))
            map_set(below, name, all->type == VALUE_MAP ? all->entries[i].value : value_null());
    }
    return all ? below : NULL;
}

/* Whether `names` has the name, or a directory above it. */
static bool covers(const struct value *names, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        if (map_get_bytes(names, (struct bytes){name, (size_t)(slash - name)}))
            return true;
    }
    return map_get(names, name) != NULL;
}

static void add_directories_above(struct recurse_layout *layout, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        struct bytes above = {name, (size_t)(slash - name)};

        if (!map_get_bytes(layout->directories, above))
            map_put(layout->directories, value_string(layout->directories->arena, above), value_null());
    }
}

/* Where a relative link leads, as a name below the source. */
static const char *target_of(struct arena *arena, const char *name, const struct value *target)
{
    const char *text = value_str(arena, target);

    return *text == '/' ? text : path_normalized(arena, path_join(arena, path_parent(arena, name), text));
}

/* A link is left out if an earlier source has put something of another kind where it leads. */
static void add_link(const struct source_tree *source, const char *name, const struct value *target)
{
    struct recurse_layout *layout = source->layout;
    const char *reached = target_of(source->call->arena, name, target);
    bool is_directory = map_get(source->directories, name) || map_get(source->directories, reached);

    if (map_get(is_directory ? layout->files : layout->directories, reached))
        return;
    map_set(layout->links, name, target);
    if (map_get(source->directories, reached))
        map_set(source->links_to_directories, name, value_null());
}

static bool add_all(const struct source_tree *source, const struct value *names)
{
    struct call *call = source->call;
    struct arena *arena = call->arena;
    struct recurse_layout *layout = source->layout;

    for (size_t i = 0; i < names->count; i++) {
        const char *name = map_key_text(names, i);
        bool included;

        if (!filter_includes(bytes_of(name), call_given(call, "include_pat"), call_given(call, "exclude_pat"),
                             &included, call->err))
            return false;
        if (!included || map_get(layout->directories, name) || covers(layout->files, name) ||
            covers(layout->links, name) || (names != source->links && covers(source->links, name)) ||
            (call_given(call, "maxdepth") &&
             strlist_split_at(arena, name, "/")->count - 1 > call_int(call, "maxdepth")))
            continue;
        add_directories_above(layout, name);
        if (names == source->links)
            add_link(source, name, names->entries[i].value);
        else if (names == source->directories)
            map_set(layout->directories, name, value_null());
        else
            map_set(layout->files, name,
                    STRLIST(arena,
                            arena_printf(
                                arena, SALT_URL_SCHEME "%s",
                                salt_url_escape(arena, arena_printf(arena, "%s%s", source->url.name, name))),
                            source->url.saltenv));
    }
    return true;
}

static bool add_source(struct source_tree *source, const char *url, bool *found)
{
    struct call *call = source->call;

    if (!salt_url_is(url))
        return error_set(call->err, "file.recurse copies only from salt:// URLs, not from '%s'", url);
    source->url = salt_url_parse(call->arena, url, fetch_saltenv(call));

    const char *name = path_normalized(call->arena, source->url.name);
    bool is_root = str_is(name, ".");

    source->url.name = is_root ? "" : name;

    const struct value *directories =
        fileclient_list(call->host, call->arena, source->url, LISTING_DIRS, call->err);

    *found = directories && (is_root || strlist_has(directories, name));
    /* An environment with nothing in it is no source: its roots may never have been there. */
    if (*found && !directories->count) {
        directories = listed(source, LISTING_FILES);
        *found = value_truthy(directories);
    }
    if (!*found)
        return directories != NULL;
    source->url.name = is_root ? "" : arena_printf(call->arena, "%s/", name);
    source->files = listed(source, LISTING_FILES);
    source->links = call_bool(call, "keep_symlinks") ? listed(source, LISTING_LINKS) : value_map(call->arena);
    source->directories = call_bool(call, "include_empty") || value_truthy(source->links)
                              ? listed(source, LISTING_DIRS)
                              : value_map(call->arena);
    return source->files && source->links && source->directories && add_all(source, source->links) &&
           add_all(source, source->files) &&
           (!call_bool(call, "include_empty") || add_all(source, source->directories));
}

/*
 * Drops the links to a directory that is not copied, such as an empty one. Each may have been another's
 * target.
 */
static void drop_dangling_links(struct recurse_layout *layout, const struct value *candidates)
{
    for (bool dropped = true; dropped;) {
        dropped = false;
        for (size_t i = 0; i < candidates->count; i++) {
            const char *name = map_key_text(candidates, i);
            const struct value *target = map_get(layout->links, name);
            const char *reached = target ? target_of(candidates->arena, name, target) : NULL;

            if (reached && !map_get(layout->directories, reached) && !covers(layout->links, reached))
                dropped = map_remove(layout->links, name) != NULL;
        }
    }
}

bool recurse_layout_read(struct call *call, struct recurse_layout *layout)
{
    const struct value *urls = strlist_from(call->arena, call_value(call, "source"));
    struct source_tree source = {call, layout, .links_to_directories = value_map(call->arena)};
    bool any = false;

    *layout = (struct recurse_layout){value_map(call->arena), value_map(call->arena), value_map(call->arena)};
    for (size_t i = 0; i < urls->count && (!any || call_bool(call, "merge")); i++) {
        bool found;

        if (!add_source(&source, strlist_at(urls, i), &found))
            return false;
        any |= found;
    }
    drop_dangling_links(layout, source.links_to_directories);
    return any || error_set(call->err, "The file server has no directory '%s' in saltenv '%s'",
                            strlist_join(urls, "', '"), fetch_saltenv(call));
}
