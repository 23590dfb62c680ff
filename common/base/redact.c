#include "common/base/redact.h"

#include <strings.h>

#define SCHEME_END "://"

static size_t span_to(struct bytes text, const char *stops)
{
    size_t len = 0;

    while (len < text.len && text.data[len] && !strchr(stops, text.data[len]))
        len++;
    return len;
}

/* Where a password has a slash, the URL seems to have a port that is no number. */
static bool has_bad_port(struct bytes authority)
{
    struct bytes host;
    struct bytes port;

    if (!bytes_cut(authority, BYTES(":"), &host, &port) || bytes_starts_with(host, BYTES("[")))
        return false;
    for (size_t i = 0; i < port.len; i++) {
        if (port.data[i] < '0' || port.data[i] > '9')
            return true;
    }
    return !port.len;
}

/*
 * How much of what follows the scheme is a user and a password. People write those with any character, so
 * they end at the last @. One that starts a part of the path, as in /@scope, is not that.
 */
static size_t credentials_length(struct bytes rest)
{
    struct bytes authority = bytes_slice(rest, 0, span_to(rest, "/?#"));

    if (!bytes_has_any(authority, "@") && !has_bad_port(authority))
        return 0;
    for (size_t at = rest.len; at-- > 1;) {
        if (rest.data[at] == '@' &&
            (rest.data[at - 1] != '/' || !bytes_has_any(bytes_slice(rest, 0, at), "@")) &&
            (at < authority.len || bytes_has_any(authority, ":")))
            return at;
    }
    return 0;
}

static bool ends_in_any_case(struct bytes text, const char *ending)
{
    size_t len = strlen(ending);

    return text.len >= len && strncasecmp(text.data + text.len - len, ending, len) == 0;
}

bool is_named_like_a_secret(struct bytes name)
{
    static const char *const endings[] = {"token", "secret", "password",  "passwd",    "pass",
                                          "pwd",   "key",    "sig",       "signature", "credential",
                                          "auth",  "jwt",    "passphrase"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (ends_in_any_case(name, endings[i]))
            return true;
    }
    return false;
}

/* Punctuation at its end is the sentence's. */
static struct bytes first_field(struct bytes query)
{
    struct bytes field = bytes_slice(query, 0, span_to(query, "&#'\"`"));
    size_t len = field.len;

    while (len && strchr(").,:;", field.data[len - 1]))
        len--;
    return bytes_slice(field, 0, len);
}

/* Returns whether it hid anything. */
static bool add_without_query_values(struct buffer *out, struct bytes rest, bool hides_all)
{
    size_t start = span_to(rest, "?");
    bool hid = false;

    buffer_add(out, bytes_slice(rest, 0, start));
    for (rest = bytes_from(rest, start); rest.len;) {
        struct bytes field = first_field(bytes_from(rest, 1));
        struct bytes name;
        struct bytes value;
        bool is_field = strchr("?&", rest.data[0]) && field.len;
        bool has_name = bytes_cut(field, BYTES("="), &name, &value);
        bool is_secret =
            has_name && value.len &&
            (is_named_like_a_secret(name) || (value.len >= TOKEN_LENGTH && !bytes_is(name, "saltenv")));
        bool hides = is_field && (hides_all || is_secret);

        buffer_add(out, bytes_slice(rest, 0, 1 + (!hides ? field.len : has_name ? name.len + 1 : 0)));
        buffer_add_text(out, hides ? REDACTED : "");
        hid |= hides && !bytes_is(value, REDACTED);
        rest = bytes_from(rest, 1 + field.len);
    }
    return hid;
}

bool redact_urls(struct buffer *out, struct bytes text)
{
    size_t start = out->len;
    struct bytes before;
    struct bytes after;
    bool hid = false;

    while (bytes_cut(text, BYTES(SCHEME_END), &before, &after)) {
        struct bytes url = bytes_slice(after, 0, span_to(after, " \t\r\n"));
        struct bytes credentials = bytes_slice(url, 0, credentials_length(url));
        /* Over http a token often stands in the user's place. Elsewhere a lone user is only a name. */
        bool hides =
            bytes_has_any(credentials, ":") ||
            (credentials.len && (ends_in_any_case(before, "http") || ends_in_any_case(before, "https")));
        struct bytes rest = bytes_from(url, credentials.len);
        struct bytes next;

        bytes_cut(rest, BYTES(SCHEME_END), &rest, &next);
        buffer_add(out, bytes_slice(text, 0, before.len + strlen(SCHEME_END)));
        buffer_add(out, hides ? BYTES(REDACTED) : credentials);
        hid |= hides && !bytes_is(credentials, REDACTED);
        hid |= add_without_query_values(out, rest, false);
        text = bytes_from(after, credentials.len + rest.len);
    }
    if (hid)
        buffer_add(out, text);
    else
        out->len = start;
    return hid;
}

const char *url_without_credentials(struct arena *arena, const char *url)
{
    struct bytes scheme;
    struct bytes rest;

    if (!bytes_cut(bytes_of(url), BYTES(SCHEME_END), &scheme, &rest) || !credentials_length(rest))
        return url;
    return arena_printf(arena, "%.*s" SCHEME_END "%s", BYTES_ARGS(scheme),
                        rest.data + credentials_length(rest) + 1);
}

const char *url_shown(struct arena *arena, const char *url)
{
    struct buffer shown = {0};

    if (!strstr(url, SCHEME_END) || bytes_starts_with(bytes_of(url), BYTES("salt" SCHEME_END)))
        return url;
    add_without_query_values(&shown, bytes_of(url_without_credentials(arena, url)), true);
    return buffer_finish(&shown, arena).data;
}
