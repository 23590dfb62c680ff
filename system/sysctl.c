#include "system/sysctl.h"

#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#include "common/base/file.h"
#include "system/line_file.h"
#include "system/systemd.h"

#define PARAMETERS "/proc/sys/"

/* A dot within one step of a name, as in the interface eth0.1, is written as a slash. */
static char *with_dots_and_slashes_swapped(struct arena *arena, const char *text)
{
    char *swapped = arena_copy(arena, bytes_of(text));

    for (char *at = strpbrk(swapped, "./"); at; at = strpbrk(at + 1, "./"))
        *at = *at == '.' ? '/' : '.';
    return swapped;
}

static const char *path_of(struct call *call, const char *name)
{
    bool is_path = name[strcspn(name, "./")] == '/';
    const char *path = arena_printf(call->arena, PARAMETERS "%s",
                                    is_path ? name : with_dots_and_slashes_swapped(call->arena, name));

    if (!strstr(path, "..") && file_exists(path))
        return path;
    error_format(call->err, "sysctl %s does not exist", name);
    return NULL;
}

static const char *read_parameter(struct call *call, const char *path)
{
    struct bytes content;

    if (!path || !file_read(call->arena, path, &content, call->err))
        return NULL;
    return arena_copy(call->arena, bytes_trim_right(content));
}

const char *sysctl_read(struct call *call, const char *name)
{
    return read_parameter(call, path_of(call, name));
}

bool sysctl_write(struct call *call, const char *name, const char *setting)
{
    const char *path = path_of(call, name);

    if (!path)
        return false;

    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool ok = (fd != -1 && write_all(fd, bytes_of(arena_printf(call->arena, "%s\n", setting)))) ||
              error_errno(call->err, "cannot set %s", name);

    if (fd != -1)
        close(fd);
    return ok;
}

const char *sysctl_default_file(void)
{
    return systemd_is_running() ? "/etc/sysctl.d/99-salt.conf" : "/etc/sysctl.conf";
}

/* The name that a line sets, or NULL. */
static const char *parse_line(const struct line_file *file, size_t number, const char **setting)
{
    const char *line = line_file_line(file, number);
    struct bytes name;
    struct bytes rest;

    if (*line == '#' || *line == ';' || !bytes_cut(bytes_of(line), BYTES("="), &name, &rest))
        return NULL;
    *setting = str_trimmed(file->arena, rest);
    return str_trimmed(file->arena, name);
}

static bool same_words(struct arena *arena, const char *text, const char *other)
{
    return text && value_equal(strlist_split(arena, text), strlist_split(arena, other));
}

static void record(struct line_file *file, const char *name, const char *wanted)
{
    const char *line = arena_printf(file->arena, "%s = %s", name, wanted);
    const char *setting = NULL;
    bool found = false;

    for (size_t i = 0; i < file->lines->count; i++) {
        if (!str_is(parse_line(file, i, &setting), name))
            continue;
        found = true;
        if (!same_words(file->arena, setting, wanted))
            line_file_set(file, i, line);
    }
    if (!file->lines->count)
        STRLIST_ADD(file->lines, "#", "# Kernel sysctl configuration", "#");
    if (!found)
        line_file_append(file, line);
}

bool sysctl_ensure(struct call *call, bool apply, struct sysctl_diff *diff)
{
    const char *name = call_cstring(call, "name");
    const char *wanted = str_trimmed(call->arena, call_bytes(call, "value"));
    const char *config = call_cstring(call, "config");
    struct line_file *file = line_file_load(call->arena, config ? config : sysctl_default_file(), call->err);

    if (!file ||
        !field_check("name", name, FIELD(.is_word = true, .never = "=", .not_first = "#;-"), call->err) ||
        !field_check("value", wanted, FIELD_LINE, call->err))
        return false;
    record(file, name, wanted);
    diff->in_file = line_file_changed(file);
    diff->in_kernel = !same_words(call->arena, sysctl_read(call, name), wanted);
    /* The kernel comes first, so that a value which it refuses is not left for the next boot. */
    return !apply || ((!diff->in_kernel || sysctl_write(call, name, wanted)) && line_file_save(call, file));
}

struct value *sysctl_list_running(struct call *call)
{
    char top[] = PARAMETERS;
    struct value *found = value_map(call->arena);
    FTS *walk = fts_open((char *const[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

    if (!walk)
        return call_fail(call, "cannot read " PARAMETERS);
    for (const FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        /* Reading stat_refresh makes the kernel do work. */
        bool has_value = entry->fts_info == FTS_F && !str_is(entry->fts_name, "stat_refresh");
        const char *setting = has_value ? read_parameter(call, entry->fts_path) : NULL;

        if (setting)
            map_set_text(found, with_dots_and_slashes_swapped(call->arena, entry->fts_path + strlen(top)),
                         setting);
    }
    fts_close(walk);
    return map_sorted(call->arena, found);
}

struct value *sysctl_list_file(struct call *call, const char *path)
{
    struct line_file *file = line_file_load(call->arena, path, call->err);
    struct value *found = value_map(call->arena);

    for (size_t i = 0; file && i < file->lines->count; i++) {
        const char *setting;
        const char *name = parse_line(file, i, &setting);

        if (name)
            map_set_text(found, name, setting);
    }
    return file ? found : NULL;
}
