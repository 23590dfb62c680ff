#include "store/files/hash.h"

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
    SETTLING_SECONDS = 2,
};

/* Each inode has one slot, and the latest to use it wins, so memory is bounded. */
static struct remembered {
    struct stat status;
    char algorithm[sizeof "sha512"];
    char hex[2 * 64 + 1];
} remembered[REMEMBERED_FILES];
static const struct remembered *latest;

static struct remembered *slot_of(const struct stat *status)
{
    return &remembered[status->st_ino % REMEMBERED_FILES];
}

static const char *recall(const struct stat *status, const char *algorithm)
{
    const struct remembered *slot = slot_of(status);

    return file_same(&slot->status, status) && strcmp(slot->algorithm, algorithm) == 0 ? slot->hex : NULL;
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
    struct remembered taken;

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

const char *hash_of_open_file(struct arena *arena, int fd, const char *algorithm, struct error *err)
{
    struct stat status;

    if (fstat(fd, &status) == -1 || status.st_size <= READ_BYTES ||
        status.st_ctime + SETTLING_SECONDS > time(NULL))
        return hash_afresh(fd, digest_new(arena, algorithm, err), err);

    if (recall(&status, algorithm))
        return arena_copy(arena, bytes_of(recall(&status, algorithm)));

    const char *hex = hash_afresh(fd, digest_new(arena, algorithm, err), err);
    struct remembered *slot = slot_of(&status);

    if (hex) {
        slot->status = status;
        snprintf(slot->algorithm, sizeof slot->algorithm, "%s", algorithm);
        snprintf(slot->hex, sizeof slot->hex, "%s", hex);
        latest = slot;
    }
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
