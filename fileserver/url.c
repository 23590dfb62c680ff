#include "fileserver/url.h"

bool salt_url_is(const char *url)
{
    return bytes_starts_with(bytes_of(url), BYTES(SALT_URL_SCHEME));
}

struct salt_url salt_url_parse(struct arena *arena, const char *url, const char *saltenv)
{
    struct bytes name;
    struct bytes query;

    if (salt_url_is(url)) {
        url += strlen(SALT_URL_SCHEME);
        url += strspn(url, "/");
    }
    if (*url == '|') {
        if (bytes_cut(bytes_of(url + 1), BYTES("?saltenv="), &name, &query))
            saltenv = query.data;
        return (struct salt_url){arena_copy(arena, name), saltenv};
    }
    bytes_cut(bytes_of(url), BYTES("?"), &name, &query);
    while (query.len) {
        struct bytes parameter;

        bytes_cut(query, BYTES("&"), &parameter, &query);
        if (bytes_starts_with(parameter, BYTES("saltenv=")))
            saltenv = arena_copy(arena, bytes_from(parameter, strlen("saltenv=")));
    }
    return (struct salt_url){arena_copy(arena, name), saltenv};
}

const char *salt_url_escape(struct arena *arena, const char *name)
{
    return *name == '|' || strchr(name, '?') ? arena_printf(arena, "|%s", name) : name;
}
