#include "system/archive/zip_write.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/utf8.h"
#include "common/value/strlist.h"
#include "system/archive/libarchive.h"
#include "system/file/path.h"
#include "system/file/tree.h"

enum {
    BLOCK_SIZE = 64 * 1024,
};

struct zip_job {
    struct arena *arena;
    const char *path;
    const char *base;
    struct value *files; /* {name in the archive: path} */
    struct atomic_file *temp;
    struct archive *handle;
    bool atomic_file_failed;
    struct error *err;
};

/* As in Salt, a link to a file is stored as that file, and one to a directory is left out. */
static bool gather(void *argument, struct tree_node *node, UNUSED struct error *err)
{
    struct zip_job *job = argument;
    const char *path = path_normalized(job->arena, node->path);
    const char *name = path + (path_is_within(path, job->base) ? strlen(job->base) : 0);

    name += *name == '/';
    if (S_ISDIR(node->status->st_mode))
        map_set_text(job->files, arena_printf(job->arena, "%s/", *name ? name : "."), path);
    else if (!dir_exists(path) && !str_is(path, job->path))
        map_set_text(job->files, *name ? name : path_last_part(path), path);
    return true;
}

static la_ssize_t add_to_atomic_file(UNUSED struct archive *handle, void *argument, const void *data,
                                     size_t size)
{
    struct zip_job *job = argument;

    job->atomic_file_failed =
        job->atomic_file_failed || !atomic_file_add(job->temp, (struct bytes){data, size}, job->err);
    return job->atomic_file_failed ? -1 : (la_ssize_t)size;
}

static bool write_failed(const struct zip_job *job)
{
    return !job->atomic_file_failed &&
           error_set(job->err, "cannot write %s: %s", job->path, libarchive_reason(job->handle));
}

static bool add_content(struct zip_job *job, int fd, const char *path)
{
    static char block[BLOCK_SIZE];
    ssize_t got;

    while ((got = read(fd, block, sizeof block)) > 0) {
        if (libarchive.write_data(job->handle, block, (size_t)got) < 0)
            return write_failed(job);
    }
    return got == 0 || error_errno(job->err, "cannot read %s", path);
}

static bool add_member(struct zip_job *job, const char *name, const char *path)
{
    int fd = location_open_path(path, O_RDONLY | O_NONBLOCK, 0, job->err);
    struct archive_entry *entry = libarchive.entry_new();
    struct stat status;
    bool ok = false;

    if (fd == -1) {
        error_format_prefix(job->err, "cannot read %s", path);
    } else if (fstat(fd, &status) == -1) {
        error_format_errno(job->err, "cannot read %s", path);
    } else {
        libarchive.entry_copy_stat(entry, &status);
        libarchive.entry_copy_pathname(entry, name);
        ok = (libarchive.write_header(job->handle, entry) >= ARCHIVE_WARN || write_failed(job)) &&
             (!S_ISREG(status.st_mode) || add_content(job, fd, path));
    }
    libarchive.entry_free(entry);
    if (fd != -1)
        close(fd);
    return ok;
}

static bool write_members(struct zip_job *job)
{
    /* libarchive marks names as UTF-8 if the locale's are. */
    locale_t before = uselocale(utf8_locale());

    job->handle = libarchive.write_new();
    libarchive.write_set_format_zip(job->handle);
    libarchive.write_set_bytes_in_last_block(job->handle, 1);

    bool ok = libarchive.write_open(job->handle, job, NULL, add_to_atomic_file, NULL) == ARCHIVE_OK ||
              write_failed(job);

    for (size_t i = 0; ok && i < job->files->count; i++)
        ok = add_member(job, map_key_text(job->files, i), job->files->entries[i].value->text.data);
    ok = ok && ((libarchive.write_close(job->handle) == ARCHIVE_OK && !job->atomic_file_failed) ||
                write_failed(job));
    libarchive.write_free(job->handle);
    uselocale(before);
    return ok;
}

struct value *zip_write(struct arena *arena, const char *path, const struct value *sources, const char *base,
                        struct error *err)
{
    struct zip_job job = {arena, path_normalized(arena, path), path_normalized(arena, base), value_map(arena),
                          .err = err};

    for (size_t i = 0; i < sources->count; i++) {
        if (!tree_walk(&(struct tree_walk){strlist_at(sources, i), gather, .argument = &job}, err))
            return NULL;
    }

    struct arena *scratch = arena_new(); /* whose end removes an atomic file that failed */

    job.temp = libarchive_load(err) ? atomic_file_start(scratch, path, true, err) : NULL;

    bool ok = job.temp && write_members(&job) && atomic_file_commit(job.temp, err);

    arena_free(scratch);
    return ok ? map_keys(arena, job.files) : NULL;
}
