#include "fileserver/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "crypto/digest.h"

enum {
    READ_BYTES = 64 * 1024,
    MOST_QUICK_BYTES = 2 << 20,
    REMEMBERED_FILES = 509,
    /* A file changed so lately could change again without its time stamp moving. */
    RECENT_CHANGE_SECONDS = 2,
};

/* Each inode has one slot, and the latest to use it wins, so memory is bounded. */
static struct cached_hash {
    struct stat status;
    char algorithm[sizeof "sha512"];
    char hex[2 * 64 + 1];
    bool is_stable;
} remembered[REMEMBERED_FILES];
static const struct cached_hash *latest;

static struct cached_hash *slot_of(const struct stat *status)
{
    return &remembered[status->st_ino % REMEMBERED_FILES];
}

static bool describes(const struct cached_hash *entry, const struct stat *status, const char *algorithm)
{
    return file_same(&entry->status, status) &&
           strncmp(entry->algorithm, algorithm, sizeof entry->algorithm) == 0;
}

static const char *recall(const struct stat *status, const char *algorithm)
{
    const struct cached_hash *slot = slot_of(status);

    return describes(slot, status, algorithm) ? slot->hex : NULL;
}

bool hash_takes_long(const struct stat *status, const char *algorithm)
{
    return status->st_size > MOST_QUICK_BYTES && !recall(status, algorithm);
}

struct bytes hash_latest_memory(void)
{
    return (struct bytes){(const char *)latest, latest ? sizeof *latest : 0};
}

void hash_take_memory(struct bytes memory)
{
    struct cached_hash taken;

    if (memory.len != sizeof taken)
        return;
    memcpy(&taken, memory.data, sizeof taken);
    *slot_of(&taken.status) = taken;
}

const char *hash_afresh(int fd, struct digest *digest, struct error *err)
{
    char block[READ_BYTES];

    for (off_t offset = 0; digest;) {
        ssize_t got = pread(fd, block, sizeof block, offset);

        if (got == 0)
            return digest_finish_hex(digest);
        if (got == -1) {
            error_format_errno(err, "cannot read the file to hash it");
            return NULL;
        }
        digest_add(digest, (struct bytes){block, (size_t)got});
        offset += got;
    }
    return NULL;
}

static bool make_entry(struct arena *arena, int fd, const struct stat *status, const char *algorithm,
                       struct cached_hash *entry, struct error *err)
{
    bool is_stable = status->st_ctime + RECENT_CHANGE_SECONDS <= time(NULL);
    const char *hex = hash_afresh(fd, digest_new(arena, algorithm, err), err);

    if (!hex)
        return false;
    memset(entry, 0, sizeof *entry);
    entry->status = *status;
    entry->is_stable = is_stable;
    snprintf(entry->algorithm, sizeof entry->algorithm, "%s", algorithm);
    snprintf(entry->hex, sizeof entry->hex, "%s", hex);
    return true;
}

/* Returns its hash. */
static const char *remember(struct arena *arena, const struct cached_hash *entry)
{
    if (entry->is_stable) {
        *slot_of(&entry->status) = *entry;
        latest = slot_of(&entry->status);
    }
    return arena_printf(arena, "%.*s", (int)sizeof entry->hex, entry->hex);
}

const char *hash_of_open_file(struct arena *arena, int fd, const char *algorithm, struct error *err)
{
    struct cached_hash entry;
    struct stat status;

    if (fstat(fd, &status) == -1 || status.st_size <= READ_BYTES)
        return hash_afresh(fd, digest_new(arena, algorithm, err), err);
    if (recall(&status, algorithm))
        return arena_copy(arena, bytes_of(recall(&status, algorithm)));
    return make_entry(arena, fd, &status, algorithm, &entry, err) ? remember(arena, &entry) : NULL;
}

/*
 * The table has the same slots as the memory. A hash that was under way will do even if the file changed
 * lately.
 */
static const char *hash_by_table(struct arena *arena, int fd, const struct stat *status,
                                 const char *algorithm, int table, struct error *err)
{
    struct cached_hash entry;
    struct flock slot = {.l_type = F_WRLCK,
                         .l_start = (slot_of(status) - remembered) * (off_t)sizeof entry,
                         .l_len = sizeof entry};
    bool is_under_way = fcntl(table, F_OFD_SETLK, &slot) == -1;

    if (is_under_way && fcntl(table, F_OFD_SETLKW, &slot) == -1)
        return hash_of_open_file(arena, fd, algorithm, err);
    if (pread(table, &entry, sizeof entry, slot.l_start) == sizeof entry &&
        describes(&entry, status, algorithm) && (entry.is_stable || is_under_way))
        return remember(arena, &entry);
    if (!make_entry(arena, fd, status, algorithm, &entry, err))
        return NULL;
    /* Half an entry would give this file another's hash. */
    if (pwrite(table, &entry, sizeof entry, slot.l_start) != sizeof entry && ftruncate(table, 0) == -1) {
        error_format_errno(err, "cannot write the table of hashes");
        return NULL;
    }
    return remember(arena, &entry);
}

const char *hash_once(struct arena *arena, int fd, const char *algorithm, const char *table,
                      struct error *err)
{
    struct stat status;
    int opened = fstat(fd, &status) == 0 ? open(table, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600) : -1;

    if (opened == -1)
        return hash_of_open_file(arena, fd, algorithm, err);

    const char *hex = hash_by_table(arena, fd, &status, algorithm, opened, err);

    close(opened);
    return hex;
}

const char *hash_of_file(struct arena *arena, const char *path, const char *algorithm, struct error *err)
{
    struct stat status;

    errno = ENOENT;

    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd == -1) {
        error_format_errno(err, "cannot read %s", path);
        return NULL;
    }

    const char *hex = hash_of_open_file(arena, fd, algorithm, err);

    close(fd);
    return hex;
}

bool hash_matches_file(struct arena *arena, const char *path, const char *algorithm, const char *hex)
{
    struct error unused;
    const char *actual = hash_of_file(arena, path, algorithm, &unused);

    return actual && strcasecmp(actual, hex) == 0;
}
