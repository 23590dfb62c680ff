#include "system/pkg/apt_files.h"

#include <unistd.h>

#include "common/base/file.h"

bool apt_files_load(struct call *call, const char *also, struct apt_files *files)
{
    const struct value *parts = words_glob(call->arena, APT_MAIN_LIST ".d/*.{list,sources}");
    struct value *paths = WORDS(call->arena, APT_MAIN_LIST);

    for (size_t i = 0; i < parts->count; i++) {
        const char *name = basename(word_at(parts, i));

        if (!name[strspn(name, APT_NAME_CHARACTERS ":")] && file_exists(word_at(parts, i)) &&
            !folder_exists(word_at(parts, i)))
            list_append(paths, parts->items[i]);
    }
    WORDS_ADD(paths, also && !words_have(paths, also) ? also : NULL);
    *files = (struct apt_files){arena_array(call->arena, paths->count, sizeof(struct sheet *)), paths->count};
    for (size_t i = 0; i < paths->count; i++) {
        files->items[i] = sheet_load(call->arena, word_at(paths, i), call->err);
        if (!files->items[i])
            return false;
    }
    return true;
}

struct sheet *apt_files_find(const struct apt_files *files, const char *path)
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
        WORDS_ADD(paths, sheet_changed(files->items[i]) ? files->items[i]->path : NULL);
    return paths;
}

static bool apt_reads_sources(struct call *call)
{
    return TOOL_OUTPUT(call, "apt-get", "indextargets", "--no-release-info", "--format", "");
}

static bool is_emptied(struct sheet *sheet)
{
    return sheet_changed(sheet) && !str_is(sheet->path, APT_MAIN_LIST) && !apt_sources_in(sheet).count;
}

static void undo(struct call *call, const struct sheet *sheet, bool is_new)
{
    struct sheet reverse = *sheet;
    struct error cause = *call->err;

    reverse.lines = value_copy(sheet->arena, sheet->as_loaded);
    reverse.as_loaded = sheet->lines;
    if (is_new)
        file_remove(sheet->path, call->err);
    else
        sheet_save(call, &reverse);
    *call->err = cause;
}

bool apt_files_save(struct call *call, const struct apt_files *files)
{
    bool was_readable = apt_reads_sources(call);
    bool *is_new = arena_array(call->arena, files->count, sizeof *is_new);
    size_t tried = 0;
    bool ok = true;

    for (; ok && tried < files->count; tried++) {
        is_new[tried] = sheet_changed(files->items[tried]) && file_is_missing(files->items[tried]->path);
        ok = sheet_save(call, files->items[tried]);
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
