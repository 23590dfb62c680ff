#include "highstate/catalog.h"

#include <errno.h>

#include "common/pattern/glob.h"
#include "fileserver/client.h"

static const char *const SUFFIXES[] = {".sls", "/init.sls"};

static char *with_replaced(struct arena *arena, struct bytes text, char old, char new)
{
    char *copy = arena_copy(arena, text);

    for (char *found = strchr(copy, old); found; found = strchr(found, old))
        *found = new;
    return copy;
}

static void add_sls_name(struct value *names, struct bytes file)
{
    for (size_t i = COUNT_OF(SUFFIXES); i-- > 0;) {
        struct bytes suffix = bytes_of(SUFFIXES[i]);

        if (bytes_ends_with(file, suffix)) {
            list_append_text(
                names, with_replaced(names->arena, bytes_slice(file, 0, file.len - suffix.len), '/', '.'));
            return;
        }
    }
}

static const struct value *available(struct session *session, const char *saltenv)
{
    struct value *names = map_get(session->available, saltenv);
    struct error err;

    if (names)
        return names;

    const struct value *files =
        fileclient_list(&session->host, session->arena, (struct salt_url){"", saltenv}, LISTING_FILES, &err);

    if (!files)
        session_error(session, "Cannot list the files of the environment '%s': %s", saltenv, err.text);
    names = value_list(session->arena);
    for (size_t i = 0; files && i < files->count; i++)
        add_sls_name(names, value_content(files->items[i]));
    list_sort(names);
    map_set(session->available, saltenv, names);
    return names;
}

struct value *catalog_expand(struct session *session, const char *saltenv, const char *pattern)
{
    const struct value *names = glob_has_wildcards(bytes_of(pattern)) ? available(session, saltenv) : NULL;
    struct value *found = value_list(session->arena);

    for (size_t i = 0; names && i < names->count; i++) {
        if (glob_matches(bytes_of(pattern), names->items[i]->text))
            list_append(found, names->items[i]);
    }
    if (!found->count)
        list_append_text(found, pattern);
    return found;
}

bool catalog_read(struct session *session, struct render_source *source, struct error *err)
{
    const char *path = with_replaced(session->arena, bytes_of(source->sls), '.', '/');

    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        source->name = arena_printf(session->arena, "%s%s", path, SUFFIXES[i]);
        if (fileclient_read(&session->host, session->arena, (struct salt_url){source->name, source->saltenv},
                            &source->text, err))
            return true;
        if (err->code != ENOENT)
            break;
    }
    return false;
}
