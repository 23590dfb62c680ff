#include "system/file/install.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/format/diff.h"
#include "crypto/digest.h"
#include "fileserver/hash.h"
#include "system/config_get.h"
#include "system/tool.h"

enum {
    LARGEST_DIFFED = 16 << 20,
    /* Salt's measure of a binary file. */
    SAMPLED_BYTES = 2048,
    UNPRINTABLE_PERCENT = 30,
};

/* Frees `scratch`. `temp` may be NULL, after a failure. */
static bool install(struct arena *scratch, struct atomic_file *temp, struct content content,
                    const struct perms *perms, struct error *err)
{
    if (temp)
        atomic_file_demand(temp, perms->uid, perms->gid, perms->mode);

    bool ok = temp &&
              (content.path ? atomic_file_add_path(temp, content.path, err)
                            : atomic_file_add(temp, content.bytes, err)) &&
              atomic_file_commit(temp, err);

    arena_free(scratch);
    return ok;
}

bool install_file(const char *path, struct content content, const struct perms *perms, struct error *err)
{
    struct arena *scratch = arena_new();

    return install(scratch, atomic_file_start_at(scratch, path, true, err), content, perms, err);
}

bool install_over(const char *path, struct content content, const struct perms *perms, struct error *err)
{
    struct arena *scratch = arena_new();
    struct atomic_file *temp = atomic_file_start(scratch, path, true, err);

    if (temp)
        atomic_file_keep_inode(temp);
    return install(scratch, temp, content, perms, err);
}

bool install_copy_of(int fd, const char *from, const char *to, const struct perms *perms, struct error *err)
{
    if (fd == -1)
        return error_prefix(err, "cannot read %s", from);

    struct arena *scratch = arena_new();
    struct atomic_file *temp = atomic_file_start_at(scratch, to, true, err);

    if (temp)
        atomic_file_copy_metadata(temp, fd);

    bool ok = install(scratch, temp && atomic_file_add_file(temp, fd, from, err) ? temp : NULL,
                      (struct content){0}, perms, err);

    close(fd);
    return ok;
}

bool install_copy(const char *from, const char *to, const struct perms *perms, struct error *err)
{
    return install_copy_of(location_open_path(from, O_RDONLY | O_NONBLOCK, 0, err), from, to, perms, err);
}

bool install_link(const char *path, const char *target, bool is_hard, struct error *err)
{
    struct location at;
    struct location original = {-1};
    struct location beside;
    /* A planted hard link must not get a further name where it is trusted. */
    bool ok = (location_find(&at, path, false, err) &&
               (!is_hard || (location_check(target, err) && location_find(&original, target, true, err)))) ||
              error_prefix(err, "cannot link %s to %s", path, target);

    file_name_temporary(&beside, &at);

    bool made = ok && (is_hard ? linkat(original.dir, original.name, at.dir, beside.name, 0)
                               : symlinkat(target, at.dir, beside.name)) == 0;

    ok = ok && ((made && renameat(at.dir, beside.name, at.dir, at.name) == 0) ||
                error_errno(err, "cannot link %s to %s", path, target));
    /* Renaming leaves both names if they are one file already. */
    if (made)
        unlinkat(at.dir, beside.name, 0);
    location_close(&original);
    location_close(&at);
    return ok;
}

bool install_symlink(const char *path, const char *target, const struct perms *perms, struct error *err)
{
    return install_link(path, target, false, err) &&
           perms_enforce(path, &(struct perms){.uid = perms->uid, .gid = perms->gid, .mode = -1}, false, err);
}

static struct timespec time_or_now(const struct value *seconds)
{
    return seconds ? (struct timespec){.tv_sec = seconds->integer} : (struct timespec){.tv_nsec = UTIME_NOW};
}

bool install_times(const char *path, const struct value *access, const struct value *change,
                   struct error *err)
{
    struct timespec times[] = {time_or_now(access), time_or_now(change)};
    struct location at;
    int fd = location_find(&at, path, true, err)
                 ? location_open(&at, at.status.st_mode ? O_PATH : O_WRONLY | O_CREAT | O_NONBLOCK,
                                 DEFFILEMODE, err)
                 : -1;
    bool ok = fd == -1 ? error_prefix(err, "cannot touch %s", path)
                       : utimensat(at.dir, at.name, times, AT_SYMLINK_NOFOLLOW) == 0 ||
                             error_errno(err, "cannot touch %s", path);

    if (fd != -1)
        close(fd);
    location_close(&at);
    return ok;
}

bool content_is_in(struct arena *arena, struct content content, const char *path)
{
    struct error ignored;
    const char *hash = content.path ? hash_of_file(arena, content.path, "sha256", &ignored)
                                    : digest_sha256_hex(arena, content.bytes);

    return hash && hash_matches_file(arena, path, "sha256", hash);
}

bool content_is_binary(struct bytes content)
{
    struct bytes start = bytes_slice(content, 0, SAMPLED_BYTES);
    size_t unprintable = 0;

    if (bytes_has_nul(content))
        return true;
    if (utf8_valid(content))
        return false;
    for (size_t i = 0; i < start.len; i++)
        unprintable += !isprint((unsigned char)start.data[i]) && !isspace((unsigned char)start.data[i]);
    return unprintable * 100 > start.len * UNPRINTABLE_PERCENT;
}

bool content_is_large(struct content content)
{
    struct stat status;

    return content.path ? stat(content.path, &status) == 0 && status.st_size > LARGEST_DIFFED
                        : content.bytes.len > LARGEST_DIFFED;
}

/* Bytes that are not UTF-8 are shown as Latin-1. */
static struct value *as_text(struct arena *arena, struct bytes raw)
{
    struct buffer text = {0};

    while (raw.len) {
        uint32_t point;
        size_t len = utf8_decode(raw, &point);

        utf8_encode(&text, len ? point : (unsigned char)raw.data[0]);
        raw = bytes_from(raw, len ? len : 1);
    }
    return value_from_buffer(arena, &text);
}

static struct value *describe_change(struct arena *arena, struct content old, struct content new,
                                     bool names_files)
{
    static const char *const kinds[2][2] = {
        {NULL, "Replace text file with binary file"},
        {"Replace binary file with text file", "Replace binary file"},
    };
    const char *kind = kinds[content_is_binary(old.bytes)][content_is_binary(new.bytes)];
    struct buffer diff = {0};

    if (kind && !bytes_equal(old.bytes, new.bytes))
        return value_text(arena, kind);
    diff_unified(&diff, old.bytes, new.bytes, names_files ? old.path : "", names_files ? new.path : "");

    struct value *text = as_text(arena, buffer_bytes(&diff));

    buffer_free(&diff);
    return text;
}

bool content_diffs_are_obfuscated(struct call *call)
{
    return value_reads_true(value_text(call->arena, config_get_text(call, "obfuscate_templates", "False")));
}

struct value *content_diff(struct arena *arena, struct content old, struct content new, bool names_files,
                           struct error *err)
{
    if (content_is_large(old) || content_is_large(new))
        return value_text(arena, "Replace large file");

    struct arena *scratch = arena_new();
    bool ok = (!old.path || file_read_guarded(scratch, old.path, &old.bytes, err)) &&
              (!new.path || file_read_guarded(scratch, new.path, &new.bytes, err));
    struct value *diff = ok ? describe_change(arena, old, new, names_files) : NULL;

    arena_free(scratch);
    return diff;
}
