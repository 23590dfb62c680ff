#include "system/file/fetch.h"

#include "common/base/file.h"
#include "common/base/location.h"
#include "common/base/redact.h"
#include "fileserver/client.h"

const char *fetch_local_path(struct call *call, const char *url)
{
    const char *path = bytes_starts_with(bytes_of(url), BYTES("file://")) ? url + strlen("file://") : url;

    if (*path == '/')
        return path;
    error_format(call->err, "'%s' is neither an absolute path nor a salt, file, http, https or ftp URL",
                 url_shown(call->arena, url));
    return NULL;
}

const char *fetch_to_cache(struct call *call, const struct download *download, const char *saltenv)
{
    const char *url = download->url;

    if (salt_url_is(url))
        return fileclient_cache(call->host, call->arena, salt_url_parse(call->arena, url, saltenv),
                                call->err);
    if (download_is_url(url))
        return download_to_cache(call->arena, call->host->config, download, saltenv, call->err);

    const char *path = fetch_local_path(call, url);

    return path && location_check(path, call->err) ? path : NULL;
}

const char *fetch_saltenv(const struct call *call)
{
    const char *saltenv = map_cstring(call->host->run.low, "__env__");

    if (!saltenv)
        saltenv = call->host->config->saltenv;
    return saltenv ? saltenv : "base";
}

const char *fetch_file(struct call *call, const struct download *download)
{
    const char *saltenv = value_cstring(call_if_declared(call, "saltenv"));

    return fetch_to_cache(call, download, saltenv ? saltenv : fetch_saltenv(call));
}

bool fetch_content(struct call *call, const char *url, struct bytes *content)
{
    const char *path = fetch_file(call, &(struct download){url});

    return path && file_read_guarded(call->arena, path, content, call->err);
}
