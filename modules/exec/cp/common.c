/* Helpers of the cp functions: the saltenv, missing files, and local listings. */
#include <errno.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "fileserver/beneath.h"
#include "modules/exec/cp/cp.h"

const char *cp_saltenv(const struct call *call)
{
    const char *given = call_cstring(call, "saltenv");

    if (given && *given)
        return given;
    return call->host->config->saltenv ? call->host->config->saltenv : "base";
}

struct value *cp_if_missing(struct call *call, struct value *instead)
{
    if (call->err->code != ENOENT)
        return NULL;
    log_error("%s: %s", call->name, call->err->text);
    call->retcode = 1;
    return instead;
}

struct value *cp_if_no_directory(struct call *call, struct salt_url url, struct value *paths)
{
    url.name = url.name ? beneath_name(call->arena, bytes_of(url.name)) : NULL;
    if (paths->count || (url.name && !*url.name))
        return paths;

    const struct value *dirs = url.name
                                   ? fileclient_list(call->host, call->arena, url, LISTING_DIRS, call->err)
                                   : value_list(call->arena);

    if (!dirs || (url.name && list_contains(dirs, value_text(call->arena, url.name))))
        return dirs ? paths : NULL;
    errno = ENOENT;
    error_format_errno(call->err, "%s in the environment %s", call_cstring(call, "path"), url.saltenv);
    return cp_if_missing(call, paths);
}

struct value *cp_files_in(struct arena *arena, const char *dir, struct error *err)
{
    struct value *paths = root_list(&(struct root){dir}, arena, LISTING_FILES, "", err);

    for (size_t i = 0; paths && i < paths->count; i++)
        paths->items[i] = value_text(arena, path_join(arena, dir, paths->items[i]->text.data));
    return paths;
}

const char *cp_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
