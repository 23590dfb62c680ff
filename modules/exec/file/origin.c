#include "modules/exec/file/origin.h"

#include <ctype.h>
#include <errno.h>

#include "common/base/utf8.h"
#include "common/value/print.h"
#include "modules/exec/cp/cp.h"
#include "modules/exec/file/path.h"
#include "render/renderer.h"
#include "store/files/download.h"
#include "store/files/hash.h"
#include "transport/client/http.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

static const char *algorithm_of(size_t hex_digits)
{
    static const char *const names[] = {"md5", "sha1", "sha224", "sha256", "sha384", "sha512"};
    static const size_t lengths[] = {32, 40, 56, 64, 96, 128};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (hex_digits == lengths[i])
            return names[i];
    }
    return NULL;
}

/* The first word of `line` that could be a hash, or nothing. */
static struct bytes hash_in(struct bytes line)
{
    for (size_t start = 0, end = 0; start < line.len; start = ++end) {
        while (end < line.len && isalnum((unsigned char)line.data[end]))
            end++;
        if (algorithm_of(end - start) && strspn(line.data + start, HEX_DIGITS) == end - start)
            return bytes_slice(line, start, end);
    }
    return (struct bytes){0};
}

/* As in "HASH  name", "HASH *dir/name", "name HASH" and "SHA256 (name) = HASH". */
static bool line_names(struct bytes line, const char *name)
{
    size_t len = strlen(name);

    for (size_t at = 0; len && at + len <= line.len; at++) {
        if (memcmp(line.data + at, name, len) == 0 && (!at || strchr(" \t/\\*(", line.data[at - 1])) &&
            (at + len == line.len || strchr(" \t)", line.data[at + len])))
            return true;
    }
    return false;
}

static struct bytes hash_for(struct bytes list, const char *name)
{
    for (struct bytes line; utf8_take_line(&list, &line);) {
        if ((!name || line_names(line, name)) && hash_in(line).len)
            return hash_in(line);
    }
    return (struct bytes){0};
}

static bool hash_from_list(struct call *call, const struct origin *origin, struct bytes *hash)
{
    const struct origin_request *request = &origin->request;
    struct origin list_origin = {{.saltenv = request->saltenv, .unverified_tls = request->unverified_tls},
                                 request->hash};
    const char *path = origin_fetch(call, &list_origin);
    const char *names[] = {
        request->hash_name ? request->hash_name : "",
        path_last_part(request->target ? request->target : ""),
        path_last_part(arena_copy(call->arena, (struct bytes){origin->url, strcspn(origin->url, "?#")})),
        NULL,
    };
    struct bytes list;

    if (!path || !file_read(call->arena, path, &list, call->err))
        return error_prefix(call->err, "Source hash file %s not found",
                            url_without_credentials(call->arena, request->hash));
    *hash = (struct bytes){0};
    for (size_t i = 0; i < COUNT_OF(names) && !hash->len; i++)
        *hash = hash_for(list, names[i]);
    return true;
}

bool origin_read_hash(struct call *call, struct origin *origin)
{
    const char *given = origin->request.hash;
    struct bytes type = {0};
    struct bytes hash = bytes_of(given);
    struct buffer lower = {0};

    if (*given == '/' || strstr(given, "://")) {
        if (!hash_from_list(call, origin, &hash))
            return false;
    } else if (strchr(given, '=')) {
        bytes_cut(hash, BYTES("="), &type, &hash);
    }
    hash = bytes_trim(hash);
    origin->hash_type = algorithm_of(hash.len);
    if (!origin->hash_type || hash_in(hash).len != hash.len ||
        (type.len && !bytes_is(bytes_trim(type), origin->hash_type)))
        return error_set(call->err,
                         "Source hash %s format is invalid. It must be a hash, TYPE=HASH, or the place of a "
                         "file that lists hashes",
                         url_without_credentials(call->arena, given));
    utf8_lower(&lower, hash);
    origin->hash = buffer_finish(&lower, call->arena).data;
    return true;
}

static bool describe_served(struct call *call, struct origin *origin)
{
    struct salt_url url = salt_url_parse(call->arena, origin->url, origin->request.saltenv);
    struct file_facts facts;

    if (file_client_describe(call->host, call->arena, url, &facts, call->err)) {
        origin->hash_type = facts.hash_type;
        origin->hash = facts.hash;
        origin->mode = facts.mode == -1 ? -1 : (int)(facts.mode & ALLPERMS);
        return true;
    }
    if (call->err->code != ENOENT)
        return false;
    error_format(call->err, "Source file %s not found in saltenv '%s'", origin->url, url.saltenv);
    call->err->code = ENOENT;
    return false;
}

static bool describe_local(struct call *call, struct origin *origin)
{
    const char *path = cp_local_path(call, origin->url);
    struct stat status;

    if (!path)
        return false;
    if (stat(path, &status) == -1)
        return error_errno(call->err, "Local file source %s does not exist", path);
    origin->mode = (int)(status.st_mode & ALLPERMS);
    return S_ISREG(status.st_mode) || error_set(call->err, "Local file source %s is not a file", path);
}

/* For one that does not exist, err->code is ENOENT. */
static bool describe(struct call *call, struct origin *origin)
{
    const struct origin_request *request = &origin->request;
    bool is_remote = download_is_url(origin->url);

    if (salt_url_is(origin->url))
        return describe_served(call, origin);
    if (!is_remote && !describe_local(call, origin))
        return false;
    if (request->hash && *request->hash && !request->skips_verifying)
        return origin_read_hash(call, origin);
    return !is_remote || request->skips_verifying || request->uses_etag ||
           error_set(call->err,
                     "Unable to verify upstream hash of source file %s, please set source_hash or set "
                     "skip_verify to True",
                     url_without_credentials(call->arena, origin->url));
}

static bool is_on_the_web(struct call *call, const struct origin *origin)
{
    struct http_request request = {origin->url, "HEAD", .unverified = origin->request.unverified_tls};
    struct http_response response;

    return http_send(call->arena, call->host->config, &request, &response, call->err) &&
           http_succeeded(&response);
}

static struct origin candidate(struct arena *arena, const struct origin_request *request,
                               const struct value *item)
{
    bool has_hash = item->type == VALUE_MAP && item->count == 1;
    struct origin origin = {*request, value_str(arena, has_hash ? item->entries[0].key : item), .mode = -1};

    if (has_hash && value_truthy(item->entries[0].value))
        origin.request.hash = value_str(arena, item->entries[0].value);
    return origin;
}

bool origin_find(struct call *call, const struct origin_request *request, struct origin *origin)
{
    const struct value *sources = request->source;

    if (sources->type != VALUE_LIST) {
        *origin = candidate(call->arena, request, sources);
        return describe(call, origin);
    }
    for (size_t i = 0; i < sources->count; i++) {
        *origin = candidate(call->arena, request, sources->items[i]);
        if (download_is_url(origin->url) && i + 1 < sources->count && !is_on_the_web(call, origin))
            continue;
        if (describe(call, origin))
            return true;
        if (call->err->code != ENOENT)
            return false;
    }
    return error_set(call->err, "none of the specified sources were found");
}

const char *origin_cached(struct call *call, const char *url, const char *saltenv)
{
    const char *path = NULL;

    if (salt_url_is(url))
        path = file_client_cache_path(call->host, call->arena, salt_url_parse(call->arena, url, saltenv),
                                      call->err);
    else if (download_is_url(url))
        path = download_cache_path(call->arena, call->host->config, url, saltenv, call->err);
    return path && file_exists(path) ? path : NULL;
}

const char *origin_good_copy(struct call *call, const struct origin *origin)
{
    const struct origin_request *request = &origin->request;
    const char *path = origin_cached(call, origin->url, request->saltenv);

    if (path && origin->hash)
        return hash_matches_file(call->arena, path, origin->hash_type, origin->hash) ? path : NULL;
    return request->skips_verifying && !request->uses_etag ? path : NULL;
}

const char *origin_fetch(struct call *call, const struct origin *origin)
{
    const struct origin_request *request = &origin->request;
    const char *path = origin_good_copy(call, origin);

    if (path)
        return path;
    if (salt_url_is(origin->url))
        return file_client_cache(call->host, call->arena,
                                 salt_url_parse(call->arena, origin->url, request->saltenv), call->err);
    if (download_is_url(origin->url))
        return download_to_cache(
            call->arena, call->host->config,
            &(struct download){origin->url, origin->hash, request->unverified_tls, request->uses_etag},
            request->saltenv, call->err);
    path = cp_local_path(call, origin->url);
    if (!path || !origin->hash || hash_matches_file(call->arena, path, origin->hash_type, origin->hash))
        return path;
    error_format(call->err, "Specified %s checksum for %s (%s) does not match actual checksum",
                 origin->hash_type, path, origin->hash);
    return NULL;
}

struct value *origin_render(struct call *call, const struct origin *origin, const char *engine,
                            const struct value *variables)
{
    struct render_source source = {call->host, .path = origin_fetch(call, origin),
                                   .saltenv = origin->request.saltenv, .context = variables};

    if (!source.path || !file_read(call->arena, source.path, &source.text, call->err))
        return NULL;
    source.name = source.path;
    if (salt_url_is(origin->url))
        source.name = salt_url_parse(call->arena, origin->url, source.saltenv).name;
    return engine ? renderer_run_template(call->arena, &source, engine, call->err)
                  : value_string(call->arena, source.text);
}
