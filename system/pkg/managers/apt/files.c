#include "system/pkg/managers/apt/files.h"

#include <unistd.h>

#include "common/base/file.h"

bool apt_files_load(struct call *call, const char *also, struct apt_files *files)
{
    const struct value *parts = strlist_glob(call->arena, APT_MAIN_LIST ".d/*.{list,sources}");
    struct value *paths = STRLIST(call->arena, APT_MAIN_LIST);

    for (size_t i = 0; i < parts->count; i++) {
        const char *name = basename(strlist_at(parts, i));

        if (!name[strspn(name, APT_NAME_CHARACTERS ":")] && file_exists(strlist_at(parts, i)) &&
            !dir_exists(strlist_at(parts, i)))
            list_append(paths, parts->items[i]);
    }
    STRLIST_ADD(paths, also && !strlist_has(paths, also) ? also : NULL);
    *files =
        (struct apt_files){arena_array(call->arena, paths->count, sizeof(struct line_file *)), paths->count};
    for (size_t i = 0; i < paths->count; i++) {
        files->items[i] = line_file_load(call->arena, strlist_at(paths, i), call->err);
        if (!files->items[i])
            return false;
    }
    return true;
}

struct line_file *apt_files_find(const struct apt_files *files, const char *path)
{
    for (size_t i = 0; i < files->count; i++) {
        if (str_is(files->items[i]->path, path))
            return files->items[i];
    }
    return NULL;
}

struct apt_sources apt_files_sources(struct arena *arena, const struct apt_files *files)
{
    size_t lines = 0;

    for (size_t i = 0; i < files->count; i++)
        lines += files->items[i]->lines->count;

    struct apt_sources all = {arena_array(arena, lines, sizeof *all.items)};

    for (size_t i = 0; i < files->count; i++) {
        struct apt_sources sources = apt_sources_in(files->items[i]);

        for (size_t j = 0; j < sources.count; j++)
            all.items[all.count++] = sources.items[j];
    }
    return all;
}

struct value *apt_files_changed(struct arena *arena, const struct apt_files *files)
{
    struct value *paths = value_list(arena);

    for (size_t i = 0; i < files->count; i++)
        STRLIST_ADD(paths, line_file_changed(files->items[i]) ? files->items[i]->path : NULL);
    return paths;
}

static bool apt_reads_sources(struct call *call)
{
    return TOOL_OUTPUT(call, "apt-get", "indextargets", "--no-release-info", "--format", "");
}

static bool is_emptied(struct line_file *file)
{
    return line_file_changed(file) && !str_is(file->path, APT_MAIN_LIST) && !apt_sources_in(file).count;
}

static void undo(struct call *call, const struct line_file *file, bool is_new)
{
    struct line_file reverse = *file;
    struct error cause = *call->err;

    reverse.lines = value_copy(file->arena, file->as_loaded);
    reverse.as_loaded = file->lines;
    if (is_new)
        file_remove(file->path, call->err);
    else
        line_file_save(call, &reverse);
    *call->err = cause;
}

bool apt_files_save(struct call *call, const struct apt_files *files)
{
    bool was_readable = apt_reads_sources(call);
    bool *is_new = arena_array(call->arena, files->count, sizeof *is_new);
    size_t tried = 0;
    bool ok = true;

    for (; ok && tried < files->count; tried++) {
        is_new[tried] = line_file_changed(files->items[tried]) && file_is_missing(files->items[tried]->path);
        ok = line_file_save(call, files->items[tried]);
    }
    if (ok && was_readable && !apt_reads_sources(call))
        ok = error_prefix(call->err, "nothing was changed, since apt could not have read its sources");
    for (size_t i = 0; !ok && i < tried; i++)
        undo(call, files->items[i], is_new[i]);
    for (size_t i = 0; ok && i < files->count; i++) {
        ok = !is_emptied(files->items[i]) || file_remove(files->items[i]->path, call->err);
    }
    return ok;
}
