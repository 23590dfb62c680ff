#include "system/file/file_source.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/redact.h"
#include "common/base/utf8.h"
#include "common/format/url.h"
#include "fileserver/client.h"
#include "fileserver/download.h"
#include "fileserver/hash.h"
#include "render/renderer.h"
#include "system/file/checksums.h"
#include "system/file/fetch.h"
#include "system/file/install.h"
#include "system/file/path.h"
#include "transport/http/client.h"

static const struct value *if_set(const struct call *call, const char *name)
{
    return value_truthy(call_value(call, name)) ? call_value(call, name) : NULL;
}

struct file_source_request file_source_arguments(const struct call *call, const char *source,
                                                 const char *target)
{
    return (struct file_source_request){
        .source = call_value(call, source),
        .saltenv = fetch_saltenv(call),
        .hash = argument_text(call, "source_hash"),
        .hash_name = argument_text(call, "source_hash_name"),
        .target = target,
        .skips_verifying = call_bool(call, "skip_verify"),
        .unverified_tls = call_given(call, "verify_ssl") && !call_bool(call, "verify_ssl"),
        .uses_etag = call_bool(call, "use_etag"),
        .signature = if_set(call, "signature"),
        .hash_signature = if_set(call, "source_hash_sig"),
        .signers = {call_lists_none(call, "signed_by_any") ? call_value(call, "signed_by_any")
                                                           : if_set(call, "signed_by_any"),
                    if_set(call, "signed_by_all"), argument_text(call, "keyring"),
                    argument_text(call, "gnupghome"), argument_text(call, "sig_backend")},
    };
}

/* A list of hashes or a signature, which is always fetched again. */
static const char *fetch_companion(struct call *call, const struct file_source_request *request,
                                   const char *url)
{
    return fetch_to_cache(call, &(struct download){url, .unverified = request->unverified_tls},
                          request->saltenv);
}

void file_source_drop_cached(struct call *call, const char *url, const char *saltenv)
{
    const char *path = file_source_cached(call, url, saltenv);

    if (path)
        file_remove(path, &(struct error){0});
}

/*
 * `path` holds what came from `url`. A file that fails the check is removed from the cache, so that nothing
 * else uses it.
 */
static bool check_signature(struct call *call, const struct file_source_request *request, const char *url,
                            const char *path, const struct value *signature, struct bytes *signed_text)
{
    bool is_inline = signature->type == VALUE_BOOL;
    const struct value *urls = is_inline ? value_list(call->arena) : strlist_from(call->arena, signature);
    struct value *paths = value_list(call->arena);

    for (size_t i = 0; i < urls->count; i++) {
        const char *copy = fetch_companion(call, request, strlist_at(urls, i));

        if (!copy && signature_uses_gpg(&request->signers))
            return error_set(call->err, "Detached signature file %s not found: %s",
                             url_shown(call->arena, strlist_at(urls, i)), call->err->text);
        /* Another backend may take the signature itself. */
        list_append_text(paths, copy ? copy : strlist_at(urls, i));
    }

    const struct value *detached = is_inline ? NULL : signature->type == VALUE_LIST ? paths : paths->items[0];

    if (signature_verify(call, &request->signers, path, detached, signed_text))
        return true;
    file_source_drop_cached(call, url, request->saltenv);
    for (size_t i = 0; i < urls->count; i++)
        file_source_drop_cached(call, strlist_at(urls, i), request->saltenv);
    return error_set(call->err, "%s: its signature could not be verified: %s", url_shown(call->arena, url),
                     call->err->text);
}

static bool hash_from_list(struct call *call, const struct file_source *source, const char **hash)
{
    const struct file_source_request *request = &source->request;
    const char *path = fetch_companion(call, request, request->hash);
    const char *name = path_last_part(str_before(call->arena, source->url, "?#"));
    struct bytes list;

    if (!path || !file_read_guarded(call->arena, path, &list, call->err))
        return error_prefix(call->err, "Source hash file %s not found",
                            url_shown(call->arena, request->hash));
    if (request->hash_signature &&
        !check_signature(call, request, request->hash, path, request->hash_signature, &list))
        return false;
    *hash = checksums_find(call->arena, list,
                           STRLIST(call->arena, request->hash_name,
                                   request->target ? path_last_part(request->target) : NULL, name,
                                   url_unquote(call->arena, bytes_of(name)).data));
    return true;
}

static bool names_list(const char *hash)
{
    return hash && (*hash == '/' || strstr(hash, "://"));
}

bool file_source_read_hash(struct call *call, struct file_source *source)
{
    const char *given = source->request.hash;
    const char *hash = str_trimmed(call->arena, bytes_of(given));
    const char *type = NULL;

    if (names_list(given)) {
        if (!hash_from_list(call, source, &hash))
            return false;
    } else if (strchr(given, '=')) {
        type = str_trimmed(call->arena, (struct bytes){given, strcspn(given, "=")});
        hash = str_trimmed(call->arena, bytes_of(strchr(given, '=') + 1));
    }
    source->hash_type = hash ? checksum_algorithm(hash) : NULL;
    if (!hash || !source->hash_type || (type && !str_is(type, source->hash_type)))
        return error_set(
            call->err,
            "source_hash must be a hash, TYPE=HASH, or the URL of a file that lists hashes, not %s",
            url_shown(call->arena, given));
    source->hash = utf8_lowered(call->arena, bytes_of(hash)).data;
    return true;
}

static bool describe_served(struct call *call, struct file_source *source)
{
    struct salt_url url = salt_url_parse(call->arena, source->url, source->request.saltenv);
    struct file_facts facts;

    if (fileclient_describe(call->host, call->arena, url, &facts, call->err)) {
        source->hash_type = facts.hash_type;
        source->hash = facts.hash;
        source->mode = facts.mode == -1 ? -1 : (int)(facts.mode & ALLPERMS);
        return true;
    }
    if (call->err->code != ENOENT)
        return false;
    error_format(call->err, "The file server has no %s in saltenv '%s'", source->url, url.saltenv);
    call->err->code = ENOENT;
    return false;
}

static bool describe_local(struct call *call, struct file_source *source)
{
    const char *path = fetch_local_path(call, source->url);
    struct stat status;

    if (!path || !location_check(path, call->err))
        return false;
    if (stat(path, &status) == -1)
        return error_errno(call->err, "The source %s does not exist, or cannot be reached", path);
    source->mode = (int)(status.st_mode & ALLPERMS);
    return S_ISREG(status.st_mode) || error_set(call->err, "Local file source %s is not a file", path);
}

/* A check that was asked for is never skipped. */
static bool can_check_signatures(struct call *call, const struct file_source_request *request)
{
    if (!request->signature && !request->hash_signature)
        return (!request->signers.any && !request->signers.all) ||
               error_set(call->err, "signed_by_any and signed_by_all need a signature or a source_hash_sig");
    if (request->hash_signature && (!names_list(request->hash) || request->skips_verifying))
        return error_set(call->err,
                         "source_hash_sig needs a source_hash that names a file, and no skip_verify");
    return signature_backend_exists(call, &request->signers);
}

/* If the source does not exist, err->code is ENOENT. */
static bool describe(struct call *call, struct file_source *source)
{
    const struct file_source_request *request = &source->request;
    bool is_remote = download_is_url(source->url);
    bool is_served = salt_url_is(source->url);

    if (!can_check_signatures(call, request))
        return false;
    if (!is_remote && !(is_served ? describe_served(call, source) : describe_local(call, source)))
        return false;
    if (is_served && !request->hash_signature && !request->verifies_master)
        return true;
    if (request->hash && *request->hash && !request->skips_verifying)
        return file_source_read_hash(call, source) ||
               (request->target && error_prefix(call->err, "Unable to manage file"));
    return !is_remote || request->skips_verifying || request->uses_etag ||
           error_set(call->err, "Unable to verify upstream hash: %s needs source_hash, or skip_verify: True",
                     url_shown(call->arena, source->url));
}

static bool is_on_the_web(struct call *call, const struct file_source *source)
{
    struct http_request request = {source->url, "HEAD", .unverified = source->request.unverified_tls};
    struct http_response response;

    return http_send(call->arena, call->host->config, &request, &response, call->err) &&
           http_succeeded(&response);
}

static struct file_source candidate(struct arena *arena, const struct file_source_request *request,
                                    const struct value *item)
{
    bool has_hash = item->type == VALUE_MAP && item->count == 1;
    struct file_source source = {*request, value_str(arena, has_hash ? item->entries[0].key : item),
                                 .mode = -1};

    if (has_hash && value_truthy(item->entries[0].value))
        source.request.hash = value_str(arena, item->entries[0].value);
    return source;
}

bool file_source_find(struct call *call, const struct file_source_request *request,
                      struct file_source *source)
{
    const struct value *sources = request->source;

    if (sources->type != VALUE_LIST) {
        *source = candidate(call->arena, request, sources);
        return describe(call, source);
    }
    for (size_t i = 0; i < sources->count; i++) {
        *source = candidate(call->arena, request, sources->items[i]);
        if (download_is_url(source->url) && i + 1 < sources->count && !is_on_the_web(call, source))
            continue;
        if (describe(call, source))
            return true;
        if (call->err->code != ENOENT)
            return false;
    }
    return error_set(call->err, "No source in the list exists");
}

const char *file_source_cached(struct call *call, const char *url, const char *saltenv)
{
    const char *path = NULL;

    if (salt_url_is(url))
        path = fileclient_cache_path(call->host, call->arena, salt_url_parse(call->arena, url, saltenv),
                                     call->err);
    else if (download_is_url(url))
        path = download_cache_path(call->arena, call->host->config, url, saltenv, call->err);
    return path && file_exists(path) ? path : NULL;
}

static const char *usable_copy(struct call *call, const struct file_source *source)
{
    const struct file_source_request *request = &source->request;
    const char *path = file_source_cached(call, source->url, request->saltenv);

    if (path && source->hash)
        return hash_matches_file(call->arena, path, source->hash_type, source->hash) ? path : NULL;
    return request->skips_verifying && !request->uses_etag && !request->refetches ? path : NULL;
}

static const char *if_signed(struct call *call, const struct file_source *source, const char *path)
{
    const struct file_source_request *request = &source->request;

    return path && (!request->signature ||
                    check_signature(call, request, source->url, path, request->signature, NULL))
               ? path
               : NULL;
}

const char *file_source_good_copy(struct call *call, const struct file_source *source)
{
    return if_signed(call, source, usable_copy(call, source));
}

static const char *fresh_copy(struct call *call, const struct file_source *source)
{
    const struct file_source_request *request = &source->request;
    const char *path = fetch_to_cache(
        call, &(struct download){source->url, source->hash, request->unverified_tls, request->uses_etag},
        request->saltenv);
    /* A download is checked as it arrives, and so is a salt:// file against the master's hash. */
    bool is_checked = download_is_url(source->url) || !request->hash ||
                      (salt_url_is(source->url) && !request->hash_signature && !request->verifies_master);

    if (!path || !source->hash || is_checked ||
        hash_matches_file(call->arena, path, source->hash_type, source->hash))
        return path;
    error_format(call->err, "The %s hash given for %s (%s) does not match actual checksum", source->hash_type,
                 source->url, source->hash);
    return NULL;
}

const char *file_source_fetch(struct call *call, const struct file_source *source)
{
    const char *path = file_source_good_copy(call, source);

    return path ? path : if_signed(call, source, fresh_copy(call, source));
}

struct value *file_source_render(struct call *call, const struct file_source *source, const char *engine,
                                 const struct value *variables)
{
    struct render_source input = {call->host, .path = file_source_fetch(call, source),
                                  .saltenv = source->request.saltenv, .context = variables};

    if (!input.path || !file_read_guarded(call->arena, input.path, &input.text, call->err))
        return NULL;
    if (content_is_binary(input.text))
        return value_bytes(call->arena, input.text);
    input.name = input.path;
    if (salt_url_is(source->url))
        input.name = salt_url_parse(call->arena, source->url, input.saltenv).name;
    return engine ? renderer_run_template(call->arena, &input, engine, call->err)
                  : value_string(call->arena, input.text);
}
