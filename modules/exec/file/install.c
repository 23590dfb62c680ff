#include "modules/exec/file/install.h"

#include <bsd/stdlib.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/draft.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/format/diff.h"
#include "crypto/digest.h"
#include "modules/exec/admin/tool.h"
#include "store/files/hash.h"

enum {
    COPY_BYTES = 256 << 10,
    LARGEST_DIFFED = 16 << 20,
    /* Salt's measure of a binary file. */
    SAMPLED_BYTES = 2048,
    UNPRINTABLE_PERCENT = 30,
};

static bool add_file(struct arena *arena, struct draft *draft, const char *path, struct error *err)
{
    char *block = arena_alloc(arena, COPY_BYTES);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t len = -1;
    bool ok = true;

    while (ok && fd != -1 && (len = read(fd, block, COPY_BYTES)) > 0)
        ok = draft_add(draft, (struct bytes){block, (size_t)len}, err);
    if (len == -1)
        ok = error_errno(err, "cannot read %s", path);
    if (fd != -1)
        close(fd);
    return ok;
}

/* Frees `scratch`. `draft` may be NULL, after a failure. */
static bool install(struct arena *scratch, struct draft *draft, struct content content,
                    const struct perms *perms, struct error *err)
{
    if (draft)
        draft_demand(draft, perms->uid, perms->gid, perms->mode);

    bool ok =
        draft &&
        (content.path ? add_file(scratch, draft, content.path, err) : draft_add(draft, content.bytes, err)) &&
        draft_commit(draft, err);

    arena_free(scratch);
    return ok;
}

bool install_file(const char *path, struct content content, const struct perms *perms, struct error *err)
{
    struct arena *scratch = arena_new();

    return install(scratch, draft_start_at(scratch, path, true, err), content, perms, err);
}

bool install_over(const char *path, struct content content, const struct perms *perms, struct error *err)
{
    struct arena *scratch = arena_new();
    struct draft *draft = draft_start(scratch, path, true, err);

    if (draft)
        draft_keep_inode(draft);
    return install(scratch, draft, content, perms, err);
}

bool install_copy(const char *from, const char *to, const struct perms *perms, struct error *err)
{
    struct arena *scratch = arena_new();
    struct draft *draft = draft_start_at(scratch, to, true, err);

    if (draft)
        draft_copy_metadata(draft, path_resolved(scratch, from));
    return install(scratch, draft, (struct content){.path = from}, perms, err);
}

bool install_link(const char *path, const char *target, bool is_hard, struct error *err)
{
    struct arena *scratch = arena_new();
    const char *beside = arena_printf(scratch, "%s/.brine.%08x", path_parent(scratch, path), arc4random());
    bool made = (is_hard ? link(target, beside) : symlink(target, beside)) == 0;
    bool ok = (made && rename(beside, path) == 0) || error_errno(err, "cannot link %s to %s", path, target);

    /* Renaming leaves both names if they are one file already. */
    if (made)
        unlink(beside);
    arena_free(scratch);
    return ok;
}

bool install_symlink(const char *path, const char *target, const struct perms *perms, struct error *err)
{
    struct stat status;

    return install_link(path, target, false, err) &&
           (lstat(path, &status) == -1 || perms_enforce(path, perms, &status, false, err));
}

static struct timespec time_or_now(const struct value *seconds)
{
    return seconds ? (struct timespec){.tv_sec = seconds->integer} : (struct timespec){.tv_nsec = UTIME_NOW};
}

bool install_times(const char *path, const struct value *access, const struct value *change,
                   struct error *err)
{
    struct timespec times[] = {time_or_now(access), time_or_now(change)};
    int fd = file_is_missing(path) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE) : -1;

    if (fd != -1)
        close(fd);
    return utimensat(AT_FDCWD, path, times, 0) == 0 || error_errno(err, "cannot touch %s", path);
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
    return spells_true(value_text(call->arena, setting_text(call, "obfuscate_templates", "False")));
}

struct value *content_diff(struct arena *arena, struct content old, struct content new, bool names_files,
                           struct error *err)
{
    if (content_is_large(old) || content_is_large(new))
        return value_text(arena, "Replace large file");

    struct arena *scratch = arena_new();
    bool ok = (!old.path || file_read(scratch, old.path, &old.bytes, err)) &&
              (!new.path || file_read(scratch, new.path, &new.bytes, err));
    struct value *diff = ok ? describe_change(arena, old, new, names_files) : NULL;

    arena_free(scratch);
    return diff;
}
