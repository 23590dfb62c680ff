/* cp.cache_file and the other functions that keep copies in the minion's cache. */
#include <fcntl.h>
#include <unistd.h>

#include <errno.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "common/pattern/filter.h"
#include "common/value/print.h"
#include "fileserver/cache.h"
#include "fileserver/download.h"
#include "modules/exec/cp/cp.h"

const char *cp_cached(struct call *call, const char *url)
{
    return fetch_to_cache(call, &(struct download){url}, cp_saltenv(call));
}

static struct value *path_or_false(struct call *call, const char *path)
{
    return path ? value_text(call->arena, path) : cp_if_missing(call, value_bool(false));
}

struct value *cp_cache_file(struct call *call)
{
    struct download download = {call_cstring(call, "path"), call_cstring(call, "source_hash"),
                                !call_bool(call, "verify_ssl"), call_bool(call, "use_etag")};

    return path_or_false(call, fetch_to_cache(call, &download, cp_saltenv(call)));
}

struct value *cp_get_file_str(struct call *call)
{
    const char *path = cp_cached(call, call_cstring(call, "path"));
    struct bytes content;

    if (!path || !file_read(call->arena, path, &content, call->err))
        return cp_if_missing(call, value_bool(false));
    return value_string(call->arena, content);
}

struct value *cp_cache_files(struct call *call)
{
    const struct value *urls = call_names(call, "paths");
    struct value *paths = value_list(call->arena);

    for (size_t i = 0; i < urls->count; i++) {
        struct value *path = path_or_false(call, cp_cached(call, value_str(call->arena, urls->items[i])));

        if (!path)
            return NULL;
        list_append(paths, path);
    }
    return paths;
}

/* A file that has gone since it was listed is skipped. */
static struct value *cache_tree(struct call *call, struct salt_url url, const struct value *include,
                                const struct value *exclude)
{
    const struct value *names = cp_names_in(call, url, LISTING_FILES);
    struct value *paths = value_list(call->arena);

    for (size_t i = 0; names && i < names->count; i++) {
        bool included;

        url.name = names->items[i]->text.data;
        if (!filter_includes(names->items[i]->text, include, exclude, &included, call->err))
            return NULL;

        const char *path = included ? fileclient_cache(call->host, call->arena, url, call->err) : NULL;

        if (path)
            list_append_text(paths, path);
        else if (included && !cp_if_missing(call, paths))
            return NULL;
    }
    return names ? paths : NULL;
}

static bool cache_empty_dirs(struct call *call, struct salt_url url, struct value *paths)
{
    const struct value *names = cp_names_in(call, url, LISTING_EMPTY_DIRS);

    for (size_t i = 0; names && i < names->count; i++) {
        url.name = names->items[i]->text.data;

        const char *path = fileclient_cache_path(call->host, call->arena, url, call->err);

        if (!path || !cache_make_room(call->host->config, call->arena, path, call->err) ||
            !dir_make(path, 0700, call->err))
            return false;
        list_append_text(paths, path);
    }
    return names != NULL;
}

struct value *cp_cache_dir(struct call *call)
{
    if (!salt_url_is(call_cstring(call, "path")))
        return call_fail(call, "the path must start with salt://");

    struct salt_url url = salt_url_parse(call->arena, call_cstring(call, "path"), cp_saltenv(call));
    struct value *paths =
        cache_tree(call, url, call_given(call, "include_pat"), call_given(call, "exclude_pat"));

    if (!paths || (call_bool(call, "include_empty") && !cache_empty_dirs(call, url, paths)))
        return NULL;
    return cp_if_no_directory(call, url, paths);
}

struct value *cp_cache_master(struct call *call)
{
    return cache_tree(call, (struct salt_url){"", cp_saltenv(call)}, NULL, NULL);
}

static const char *local_copy_path(struct call *call, const char *path)
{
    return cache_path(call->host->config, call->arena, CACHE_LOCAL_FILES, NULL, path + strspn(path, "/"),
                      call->err);
}

struct value *cp_cache_local_file(struct call *call)
{
    const char *source = call_cstring(call, "path");

    if (!file_exists(source)) {
        error_format(call->err, "%s does not exist", source);
        call->err->code = ENOENT;
        return cp_if_missing(call, value_text(call->arena, ""));
    }

    const char *path = local_copy_path(call, source);

    if (!path || !cache_make_room(call->host->config, call->arena, path, call->err))
        return NULL;

    struct atomic_file *atomic_file = atomic_file_start(call->arena, path, true, call->err);

    return atomic_file && atomic_file_add_path(atomic_file, source, call->err) &&
                   atomic_file_commit(atomic_file, call->err)
               ? value_text(call->arena, path)
               : NULL;
}

static const char *place_in_cache(struct call *call, const char *url)
{
    if (download_is_url(url))
        return download_cache_path(call->arena, call->host->config, url, cp_saltenv(call), call->err);
    return fileclient_cache_path(call->host, call->arena, salt_url_parse(call->arena, url, cp_saltenv(call)),
                                 call->err);
}

struct value *cp_cache_dest(struct call *call)
{
    const char *url = call_cstring(call, "url");
    const char *path = salt_url_is(url) || download_is_url(url) ? place_in_cache(call, url) : url;

    return path ? value_text(call->arena, path) : NULL;
}

struct value *cp_is_cached(struct call *call)
{
    const char *url = call_cstring(call, "path");
    const char *path = *url == '/' ? local_copy_path(call, url) : place_in_cache(call, url);

    return value_text(call->arena, path && file_exists(path) ? path : "");
}

struct value *cp_list_minion(struct call *call)
{
    const char *dir =
        fileclient_cache_path(call->host, call->arena, (struct salt_url){"", cp_saltenv(call)}, call->err);

    if (!dir)
        return NULL;

    struct value *paths = cp_files_in(call->arena, dir, call->err);
    const struct value *local = paths ? cp_files_in(call->arena, local_copy_path(call, ""), call->err) : NULL;

    if (!local)
        return NULL;
    list_extend(paths, local);
    return paths;
}
