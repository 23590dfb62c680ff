/* cp.get_file, get_dir, get_url and get_template: copies at a path that the caller chooses. */
#include <errno.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "fileserver/cache.h"
#include "fileserver/download.h"
#include "modules/exec/cp/cp.h"
#include "render/renderer.h"
#include "system/file/install.h"

struct transfer {
    struct salt_url url;
    const char *dest;
};

static struct value *render(struct call *call, const struct render_source *source)
{
    return renderer_run_template(call->arena, source, call_cstring(call, "template"), call->err);
}

static const char *rendered_argument(struct call *call, const char *name)
{
    struct render_source source = {call->host, call_bytes(call, name), name, .saltenv = cp_saltenv(call)};

    if (!value_truthy(call_given(call, "template")))
        return source.text.data;

    const struct value *text = render(call, &source);

    if (text && !value_cstring(text))
        error_format(call->err, "the %s does not render to a name", name);
    return value_cstring(text);
}

static bool read_transfer(struct call *call, struct transfer *transfer)
{
    const char *path = rendered_argument(call, "path");

    transfer->dest = path ? rendered_argument(call, "dest") : NULL;
    if (!transfer->dest)
        return false;
    transfer->url = salt_url_parse(call->arena, path, cp_saltenv(call));
    return salt_url_is(path) || error_set(call->err, "the path must start with salt://");
}

/* A destination that is a directory gets the source's own name. */
static const char *dest_for(struct arena *arena, const char *dest, const char *source)
{
    const char *name = cp_base_name(source);

    if (!dir_exists(dest) && !bytes_ends_with(bytes_of(dest), BYTES("/")))
        return dest;
    return path_join(arena, dest, *name ? name : "index.html");
}

static bool prepare_dir(struct call *call, const char *dest, bool makedirs)
{
    const char *dir = path_parent(call->arena, dest);

    if (makedirs)
        return dir_make(dir, 0777, call->err);
    errno = ENOENT;
    return dir_exists(dir) || error_errno(call->err, "without makedirs, the directory %s", dir);
}

/* The copy's path. An empty destination stands for the cache. */
static struct value *copy_file(struct call *call, struct transfer transfer, bool makedirs, int64_t gzip)
{
    if (!*transfer.dest) {
        const char *path = fileclient_cache(call->host, call->arena, transfer.url, call->err);

        return path ? value_text(call->arena, path) : NULL;
    }

    const char *dest = dest_for(call->arena, transfer.dest, transfer.url.name);
    struct file_facts facts;

    /* No directory is made for a file that is not there. */
    if (!dir_exists(path_parent(call->arena, dest))) {
        if (!fileclient_describe(call->host, call->arena, transfer.url, &facts, call->err))
            return NULL;
        if (!prepare_dir(call, dest, makedirs))
            return cp_if_missing(call, value_bool(false));
    }
    return fileclient_copy(call->host, transfer.url, dest, gzip, call->err) ? value_text(call->arena, dest)
                                                                            : NULL;
}

struct value *cp_get_file(struct call *call)
{
    struct transfer transfer;

    if (!read_transfer(call, &transfer))
        return NULL;

    struct value *path = copy_file(call, transfer, call_bool(call, "makedirs"), call_int(call, "gzip"));

    return path ? path : cp_if_missing(call, value_text(call->arena, ""));
}

/* salt://a/b copied to DEST becomes DEST/b. */
static const char *place_in_tree(struct arena *arena, const struct transfer *transfer, const char *name)
{
    return path_join(arena, transfer->dest, name + (cp_base_name(transfer->url.name) - transfer->url.name));
}

static bool copy_files(struct call *call, const struct transfer *transfer, struct value *paths)
{
    const struct value *names = cp_names_in(call, transfer->url, LISTING_FILES);

    for (size_t i = 0; names && i < names->count; i++) {
        struct salt_url url = {names->items[i]->text.data, transfer->url.saltenv};
        const char *dest = place_in_tree(call->arena, transfer, url.name);

        if (!prepare_dir(call, dest, true))
            return false;
        if (fileclient_copy(call->host, url, dest, call_int(call, "gzip"), call->err))
            list_append_text(paths, dest);
        else if (!cp_if_missing(call, paths))
            return false;
    }
    return names != NULL;
}

static bool copy_empty_dirs(struct call *call, const struct transfer *transfer, struct value *paths)
{
    const struct value *names = cp_names_in(call, transfer->url, LISTING_EMPTY_DIRS);

    for (size_t i = 0; names && i < names->count; i++) {
        const char *dest = place_in_tree(call->arena, transfer, names->items[i]->text.data);

        if (!dir_make(dest, 0777, call->err))
            return false;
        list_append_text(paths, dest);
    }
    return names != NULL;
}

struct value *cp_get_dir(struct call *call)
{
    struct value *paths = value_list(call->arena);
    struct transfer transfer;

    if (!read_transfer(call, &transfer))
        return NULL;
    if (!*transfer.dest)
        return call_refuse(call, "dest must name a directory");
    transfer.url.name = beneath_name(call->arena, bytes_of(transfer.url.name));
    if (transfer.url.name && !(copy_files(call, &transfer, paths) && copy_empty_dirs(call, &transfer, paths)))
        return NULL;
    list_sort(paths);
    return cp_if_no_directory(call, transfer.url, paths);
}

static struct value *url_content(struct call *call, const struct download *download)
{
    struct bytes content;

    if (download_is_url(download->url)) {
        if (!download_to_memory(call->arena, call->host->config, download, &content, call->err))
            return NULL;
        return value_string(call->arena, content);
    }

    const char *path = cp_cached(call, download->url);

    if (!path)
        return cp_if_missing(call, value_bool(false));
    return file_read(call->arena, path, &content, call->err) ? value_string(call->arena, content) : NULL;
}

static struct value *download_to(struct call *call, const struct download *download, const char *dest)
{
    const struct config *config = call->host->config;

    if (!*dest) {
        dest = download_to_cache(call->arena, config, download, cp_saltenv(call), call->err);
        return dest ? value_text(call->arena, dest) : NULL;
    }

    const char *path = strchr(strstr(download->url, "://") + strlen("://"), '/');

    dest = dest_for(call->arena, dest, path ? path : "");
    if (!prepare_dir(call, dest, call_bool(call, "makedirs")))
        return cp_if_missing(call, value_text(call->arena, ""));
    return download_to_file(config, download, dest, call->err) ? value_text(call->arena, dest) : NULL;
}

/* A local file needs no copy in the cache. */
static struct value *copy_local(struct call *call, const char *path, const char *dest)
{
    if (!file_exists(path)) {
        error_format_errno(call->err, "cannot read %s", path);
        return cp_if_missing(call, value_bool(false));
    }
    if (!*dest)
        return value_text(call->arena, path);
    dest = dest_for(call->arena, dest, path);
    if (!prepare_dir(call, dest, call_bool(call, "makedirs")))
        return cp_if_missing(call, value_bool(false));
    return install_over(dest, (struct content){.path = path}, &PERMS_ANY, call->err)
               ? value_text(call->arena, dest)
               : NULL;
}

struct value *cp_get_url(struct call *call)
{
    struct download download = {call_cstring(call, "path"), call_cstring(call, "source_hash")};
    const char *dest = value_cstring(call_value(call, "dest"));

    if (!dest)
        return url_content(call, &download);
    if (download_is_url(download.url))
        return download_to(call, &download, dest);
    if (!salt_url_is(download.url)) {
        const char *local = fetch_local_path(call, download.url);

        return local ? copy_local(call, local, dest) : NULL;
    }

    struct transfer transfer = {salt_url_parse(call->arena, download.url, cp_saltenv(call)), dest};
    struct value *path = copy_file(call, transfer, call_bool(call, "makedirs"), 0);

    return path ? path : cp_if_missing(call, value_bool(false));
}

static const char *template_dest(struct call *call, const char *url)
{
    const struct config *config = call->host->config;
    const char *dest = call_cstring(call, "dest");

    if (*dest) {
        dest = dest_for(call->arena, dest, url);
        return prepare_dir(call, dest, call_bool(call, "makedirs")) ? dest : NULL;
    }
    dest = download_cache_path(call->arena, config, url, cp_saltenv(call), call->err);
    return dest && cache_make_room(config, call->arena, dest, call->err) ? dest : NULL;
}

struct value *cp_get_template(struct call *call)
{
    const char *url = call_cstring(call, "path");
    struct salt_url parsed = salt_url_parse(call->arena, url, cp_saltenv(call));
    struct render_source source = {call->host, .path = cp_cached(call, url), .saltenv = parsed.saltenv,
                                   .context = call_value(call, "kwargs")};

    if (!source.path || !file_read_guarded(call->arena, source.path, &source.text, call->err))
        return cp_if_missing(call, value_text(call->arena, ""));
    source.name = salt_url_is(url) ? parsed.name : source.path;

    const struct value *text = render(call, &source);

    if (!text)
        return NULL;

    const char *dest = template_dest(call, url);

    if (!dest)
        return cp_if_missing(call, value_text(call->arena, ""));
    return atomic_file_write(dest, value_content(text), call->err) ? value_text(call->arena, dest) : NULL;
}
