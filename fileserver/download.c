#include "fileserver/download.h"

#include <limits.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "common/base/redact.h"
#include "crypto/digest.h"
#include "fileserver/beneath.h"
#include "fileserver/cache.h"
#include "fileserver/hash.h"
#include "transport/http/client.h"

enum {
    HTTP_NOT_MODIFIED = 304,
};

struct url_transfer {
    struct arena *arena;
    const struct config *config;
    const struct download *download;
    const char *algorithm; /* of source_hash, or NULL */
    const char *hex;
    struct digest *digest;
    struct atomic_file *atomic_file;
    struct http_response response;
    struct error *err;
};

bool download_is_url(const char *url)
{
    static const char *const schemes[] = {"http://", "https://", "ftp://"};

    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (strncasecmp(url, schemes[i], strlen(schemes[i])) == 0)
            return true;
    }
    return false;
}

/* As in Salt, the hash's length tells its algorithm. */
static bool read_source_hash(struct url_transfer *transfer)
{
    static const struct {
        const char *name;
        size_t bits;
    } algorithms[] = {{"md5", 128},    {"sha1", 160},   {"sha224", 224},
                      {"sha256", 256}, {"sha384", 384}, {"sha512", 512}};
    const char *given = transfer->download->source_hash;

    if (!given || !*given)
        return true;
    transfer->hex = strchr(given, '=') ? strrchr(given, '=') + 1 : given;
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        if (strlen(transfer->hex) * 4 == algorithms[i].bits)
            transfer->algorithm = algorithms[i].name;
    }
    if (!transfer->algorithm)
        return error_set(transfer->err, "source_hash must be a hash in hex, such as sha256=...");
    transfer->digest = digest_new(transfer->arena, transfer->algorithm, transfer->err);
    return transfer->digest != NULL;
}

static bool receive(void *argument, struct bytes piece, struct error *err)
{
    struct url_transfer *transfer = argument;

    if (transfer->digest)
        digest_add(transfer->digest, piece);
    return !transfer->atomic_file || atomic_file_add(transfer->atomic_file, piece, err);
}

static bool check_reply(struct url_transfer *transfer)
{
    const char *shown = url_shown(transfer->arena, transfer->download->url);

    if (!http_succeeded(&transfer->response))
        return error_set(transfer->err, "cannot fetch %s: HTTP %ld", shown, transfer->response.status);

    const char *hex = transfer->digest ? digest_finish_hex(transfer->digest) : NULL;

    return !hex || strcasecmp(hex, transfer->hex) == 0 ||
           error_set(transfer->err, "%s has the %s hash %s, not %s", shown, transfer->algorithm, hex,
                     transfer->hex);
}

static bool send_request(struct url_transfer *transfer, const struct value *headers)
{
    struct http_request request = {
        .url = transfer->download->url,
        .headers = headers,
        .unverified = transfer->download->unverified,
        .receive = transfer->atomic_file ? receive : NULL,
        .argument = transfer,
    };

    return http_send(transfer->arena, transfer->config, &request, &transfer->response, transfer->err);
}

static bool keep_etag(struct url_transfer *transfer, const char *path)
{
    const struct value *etag = map_get(transfer->response.headers, "etag");

    if (etag && transfer->download->use_etag)
        return file_replace(path, etag->text, 0600, transfer->err);
    unlink(path);
    return true;
}

/* `etag_path` is NULL outside the cache. */
static bool fetch(struct url_transfer *transfer, const char *dest, const char *etag_path)
{
    struct arena *arena = transfer->arena;
    struct value *headers = value_map(arena);
    struct bytes etag;

    if (!read_source_hash(transfer))
        return false;
    if (transfer->algorithm && hash_matches_file(arena, dest, transfer->algorithm, transfer->hex))
        return true;
    if (etag_path && transfer->download->use_etag && !transfer->algorithm && file_exists(dest) &&
        file_read(arena, etag_path, &etag, transfer->err))
        map_set(headers, "If-None-Match", value_string(arena, etag));
    transfer->atomic_file = atomic_file_start(arena, dest, true, transfer->err);
    if (transfer->atomic_file && etag_path)
        atomic_file_demand(transfer->atomic_file, (uid_t)-1, (gid_t)-1, S_IRUSR | S_IWUSR);
    if (!transfer->atomic_file || !send_request(transfer, headers))
        return false;
    if (headers->count && transfer->response.status == HTTP_NOT_MODIFIED)
        return true;
    return check_reply(transfer) && atomic_file_commit(transfer->atomic_file, transfer->err) &&
           (!etag_path || keep_etag(transfer, etag_path));
}

static bool fetch_in_scratch(const struct config *config, const struct download *download, const char *dest,
                             const char *etag_path, struct error *err)
{
    struct url_transfer transfer = {arena_new(), config, download, .err = err};
    bool ok = fetch(&transfer, dest, etag_path);

    arena_free(transfer.arena);
    return ok;
}

bool download_to_file(const struct config *config, const struct download *download, const char *dest,
                      struct error *err)
{
    return fetch_in_scratch(config, download, dest, NULL, err);
}

bool download_to_memory(struct arena *arena, const struct config *config, const struct download *download,
                        struct bytes *content, struct error *err)
{
    struct url_transfer transfer = {arena, config, download, .err = err};

    if (!read_source_hash(&transfer) || !send_request(&transfer, NULL))
        return false;
    *content = transfer.response.body;
    return receive(&transfer, *content, err) && check_reply(&transfer);
}

/* HOST/PATH-QUERY, as Salt has it. What would be no file name there is replaced by its hash. */
static const char *cache_name(struct arena *arena, const char *url)
{
    char *host = arena_copy(arena, bytes_of(url_without_credentials(arena, url)));

    host = strstr(host, "://") ? strstr(host, "://") + strlen("://") : host;

    size_t host_len = strcspn(host, "/?");
    char *path = arena_printf(arena, "%s", host + host_len + strspn(host + host_len, "/"));
    char *query = strchr(path, '?');
    struct buffer redacted = {0};

    host[host_len] = '\0';
    if (query)
        *query++ = '-';
    /* The path is shown to people. */
    if (query && redact_urls(&redacted, bytes_of(arena_printf(arena, "://?%s", query))))
        path = arena_printf(arena, "%.*s%s", (int)(query - path), path,
                            digest_sha256_hex(arena, bytes_of(query)));
    buffer_free(&redacted);
    if (!*path || bytes_ends_with(bytes_of(path), BYTES("/")))
        path = arena_printf(arena, "%sindex.html", path);
    if (strlen(path) + strlen(".etag") > NAME_MAX || !beneath_name(arena, bytes_of(path)))
        path = digest_sha256_hex(arena, bytes_of(path));
    return path_join(arena, host, path);
}

const char *download_cache_path(struct arena *arena, const struct config *config, const char *url,
                                const char *saltenv, struct error *err)
{
    return cache_path(config, arena, CACHE_DOWNLOADS, saltenv, cache_name(arena, url), err);
}

const char *download_to_cache(struct arena *arena, const struct config *config,
                              const struct download *download, const char *saltenv, struct error *err)
{
    const char *path = download_cache_path(arena, config, download->url, saltenv, err);
    bool ok = path && cache_make_room(config, arena, path, err) &&
              fetch_in_scratch(config, download, path, arena_printf(arena, "%s.etag", path), err);

    return ok ? path : NULL;
}
