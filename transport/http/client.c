/*
 * Redirects are followed here. libcurl would repeat a DELETE after "see other", and would give every host the
 * caller's own headers and certificate.
 */
#include "transport/http/client.h"

#include <strings.h>

#include "common/base/clock.h"
#include "common/base/redact.h"
#include "common/format/gzip.h"
#include "common/format/msgpack.h"
#include "common/format/url.h"
#include "transport/http/exchange.h"

enum {
    MAX_REDIRECTS = 10,
    HTTP_MOVED = 301,
    HTTP_FOUND = 302,
    HTTP_SEE_OTHER = 303,
    HTTP_TEMPORARY_REDIRECT = 307,
    HTTP_PERMANENT_REDIRECT = 308,
};

static const char *authority_of(const char *url)
{
    const char *mark = strstr(url, "://");

    return mark ? mark + strlen("://") : url;
}

const char *url_take_credentials(struct arena *arena, const char *url, const char **user,
                                 const char **password)
{
    const char *authority = authority_of(url);
    const char *at = memrchr(authority, '@', strcspn(authority, "/?")); /* a password may have one too */
    struct bytes name;
    struct bytes secret;

    if (!at)
        return url;
    *password = bytes_cut((struct bytes){authority, (size_t)(at - authority)}, BYTES(":"), &name, &secret)
                    ? url_unquote(arena, secret).data
                    : NULL;
    *user = url_unquote(arena, name).data;
    return arena_printf(arena, "%.*s%s", (int)(authority - url), url, at + 1);
}

bool http_succeeded(const struct http_response *response)
{
    return response->status >= 200 && response->status < 300;
}

static bool is_https(const char *url)
{
    return strncasecmp(url, "https://", strlen("https://")) == 0;
}

/* HOST:PORT, or HOST alone on the usual port. */
static const char *host_of(struct arena *arena, const char *url)
{
    struct bytes host = {authority_of(url), strcspn(authority_of(url), "/?#")};
    struct bytes usual = is_https(url) ? BYTES(":443") : BYTES(":80");

    return arena_copy(arena,
                      bytes_ends_with(host, usual) ? bytes_slice(host, 0, host.len - usual.len) : host);
}

/* A site that redirects from http to https is still the same site. */
static bool is_same_site(struct arena *arena, const char *first, const char *now)
{
    return strcasecmp(host_of(arena, first), host_of(arena, now)) == 0 && (is_https(now) || !is_https(first));
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && strncasecmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes != NULL;
}

/* Any header may hold a token, so another site gets only those that are known to hold none. */
static struct value *headers_for_hop(struct arena *arena, const struct value *headers, bool is_own,
                                     bool has_body)
{
    static const char *const harmless[] = {"Accept", "Cache-Control", "Content-", "If-",
                                           "Range",  "User-Agent",    NULL};
    static const char *const of_body[] = {"Content-", "Transfer-Encoding", NULL};
    struct value *kept = value_map(arena);

    for (size_t i = 0; headers && i < headers->count; i++) {
        const char *name = value_content(headers->entries[i].key).data;

        if ((is_own || starts_with_any(name, harmless)) && (has_body || !starts_with_any(name, of_body)))
            map_put(kept, headers->entries[i].key, headers->entries[i].value);
    }
    return kept;
}

static bool is_redirect(long status)
{
    return status == HTTP_MOVED || status == HTTP_FOUND || status == HTTP_SEE_OTHER ||
           status == HTTP_TEMPORARY_REDIRECT || status == HTTP_PERMANENT_REDIRECT;
}

static bool redirect(struct arena *arena, const struct http_request *first, struct http_request *hop,
                     long status, const char *location, struct error *err)
{
    const char *user = NULL;
    const char *password = NULL;
    const char *url = url_take_credentials(arena, location, &user, &password);
    bool is_own = is_same_site(arena, first->url, url);

    if (strncasecmp(url, "http://", strlen("http://")) != 0 && !is_https(url))
        return error_set(err, "it redirects to %s, which is neither http nor https", url);
    if (status == HTTP_SEE_OTHER ? strcmp(hop->method, "HEAD") != 0
                                 : status <= HTTP_FOUND && strcmp(hop->method, "POST") == 0) {
        hop->method = "GET";
        hop->body = (struct bytes){0};
    }
    if (hop->body.len && is_https(hop->url) && !is_https(url))
        return error_set(err, "it redirects to %s, where the data would travel unencrypted", url);
    hop->url = url;
    hop->headers = headers_for_hop(arena, first->headers, is_own, hop->body.data != NULL);
    hop->user = user || !is_own ? user : first->user;
    hop->password = user || !is_own ? password : first->password;
    hop->certificate = is_own ? first->certificate : NULL;
    hop->private_key = is_own ? first->private_key : NULL;
    return true;
}

static bool follow(struct arena *arena, const struct config *config, const struct http_request *first,
                   struct http_response *response, struct error *err)
{
    double deadline = clock_steady() + first->timeout;
    struct http_request hop = *first;

    for (int count = 0; count <= MAX_REDIRECTS; count++) {
        const char *location = NULL;

        if (!http_exchange(arena, config, &hop, response, &location, err))
            return count && error_prefix(err, "after a redirect to %s", host_of(arena, hop.url));
        if (!location || !is_redirect(response->status))
            return true;
        if (!redirect(arena, first, &hop, response->status, location, err))
            return false;
        hop.timeout = deadline - clock_steady();
    }
    return error_set(err, "more than %d redirects", MAX_REDIRECTS);
}

/* libcurl refuses a space, which file names often have. */
static const char *with_spaces_quoted(struct arena *arena, const char *url)
{
    struct bytes rest = bytes_trim(bytes_of(url));
    struct buffer out = {0};

    for (size_t i = 0; i < rest.len; i++)
        buffer_add(&out, rest.data[i] == ' ' ? BYTES("%20") : bytes_slice(rest, i, i + 1));
    return buffer_finish(&out, arena).data;
}

static bool decompress(struct arena *arena, struct http_response *response, struct error *err)
{
    const char *coding = map_cstring(response->headers, "content-encoding");

    if (!coding || !response->body.len ||
        (strcasecmp(coding, "gzip") != 0 && strcasecmp(coding, "x-gzip") != 0))
        return true;
    return gzip_expand(arena, response->body, MSGPACK_MAX_STRING, &response->body, err);
}

bool http_send(struct arena *arena, const struct config *config, const struct http_request *request,
               struct http_response *response, struct error *err)
{
    struct http_request first = *request;
    const char *user = NULL;
    const char *password = NULL;

    first.url = with_spaces_quoted(arena, url_take_credentials(arena, request->url, &user, &password));
    if (user && !request->user) {
        first.user = user;
        first.password = password;
    }
    if (!first.method)
        first.method = request->body.data ? "POST" : "GET";
    if (first.timeout <= 0)
        first.timeout = config->http_request_timeout;
    return (follow(arena, config, &first, response, err) &&
            (!request->decompresses || decompress(arena, response, err))) ||
           error_prefix(err, "cannot fetch %s", url_shown(arena, request->url));
}
