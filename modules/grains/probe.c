#include "modules/grains/probe.h"

#include <glob.h>

#include "common/base/file.h"
#include "common/base/utf8.h"

static const char *rooted(const struct probe *probe, const char *path)
{
    return arena_printf(probe->arena, "%s%s", probe->root, path);
}

bool probe_exists(const struct probe *probe, const char *path)
{
    return file_exists(rooted(probe, path));
}

const char *probe_read(const struct probe *probe, const char *path)
{
    struct bytes content;
    struct error unreadable;

    if (!file_read(probe->arena, rooted(probe, path), &content, &unreadable))
        return NULL;
    content = bytes_trim(bytes_without_bom(content));

    char *text = arena_copy(probe->arena, content);

    for (size_t at = strlen(text); at < content.len; at += strlen(text + at))
        text[at] = ' ';
    return text;
}

bool probe_contains(const struct probe *probe, const char *path, const char *text)
{
    const char *content = probe_read(probe, path);

    return content && strstr(content, text);
}

struct value *probe_glob(const struct probe *probe, const char *pattern)
{
    struct value *paths = value_list(probe->arena);
    glob_t found = {0};

    glob(rooted(probe, pattern), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        list_append_text(paths, found.gl_pathv[i] + strlen(probe->root));
    globfree(&found);
    return paths;
}

static struct bytes unquoted(struct bytes text)
{
    bool quoted = text.len >= 2 && strchr("'\"", text.data[0]) && text.data[text.len - 1] == text.data[0];

    return quoted ? bytes_slice(text, 1, text.len - 1) : text;
}

struct value *probe_fields(const struct probe *probe, const char *path, const char *separator)
{
    const char *text = probe_read(probe, path);
    struct value *fields = value_map(probe->arena);
    struct bytes rest = bytes_of(text ? text : "");
    struct bytes line;
    struct bytes key;
    struct bytes field;

    while (utf8_take_line(&rest, &line)) {
        if (bytes_cut(line, bytes_of(separator), &key, &field) && !map_get_bytes(fields, bytes_trim(key)))
            map_put(fields, value_string(probe->arena, bytes_trim(key)),
                    value_string(probe->arena, unquoted(bytes_trim(field))));
    }
    return fields;
}

struct value *probe_split(const struct probe *probe, const char *text, const char *separators)
{
    struct value *parts = value_list(probe->arena);

    while (text && *text) {
        size_t len = strcspn(text, separators);

        if (len)
            list_append(parts, value_string(probe->arena, (struct bytes){text, len}));
        text += len ? len : 1;
    }
    return parts;
}

void probe_set(const struct probe *probe, const char *grain, const char *text)
{
    if (text)
        map_set_text(probe->grains, grain, text);
}

const char *probe_get(const struct probe *probe, const char *grain)
{
    const char *text = map_cstring(probe->grains, grain);

    return text ? text : "";
}
