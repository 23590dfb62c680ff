/* Offsets are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "system/archive/zip_directory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/encoding.h"
#include "common/base/location.h"
#include "common/base/utf8.h"

enum {
    END_SIZE = 22,
    END_DIRECTORY_SIZE_AT = 12,
    LONGEST_COMMENT = 65535,
    LOCATOR64_SIZE = 20,
    END64_SIZE = 56,
    END64_DIRECTORY_SIZE_AT = 40,

    HEADER_SIZE = 46,
    HEADER_SYSTEM_AT = 5,
    HEADER_PACKED_SIZE_AT = 20,
    HEADER_SIZE_AT = 24,
    HEADER_NAME_LENGTH_AT = 28,
    HEADER_EXTRA_LENGTH_AT = 30,
    HEADER_COMMENT_LENGTH_AT = 32,
    HEADER_MODE_AT = 40,
    HEADER_OFFSET_AT = 42,

    SYSTEM_UNIX = 3,
    EXTRA_ZIP64 = 0x0001,
    EXTRA_UNICODE_PATH = 0x7075,
};

/* Little-endian; what lies past the end counts as 0. */
static uint64_t number_at(struct bytes data, size_t offset, size_t size)
{
    struct bytes field = bytes_slice(data, offset, offset + size);
    uint64_t number = 0;

    while (field.len)
        number = number << 8 | (unsigned char)field.data[--field.len];
    return number;
}

static struct bytes extra_field(struct bytes extra, uint64_t id)
{
    while (extra.len) {
        size_t end = 4 + number_at(extra, 2, 2);

        if (number_at(extra, 0, 2) == id)
            return bytes_slice(extra, 4, end);
        extra = bytes_from(extra, end);
    }
    return BYTES("");
}

/* macOS writes UTF-8 without saying so, and a name in the DOS code page is hardly ever valid as that. */
static char *decode_name(struct arena *arena, struct bytes name, struct bytes extra, struct error *err)
{
    struct bytes unicode = extra_field(extra, EXTRA_UNICODE_PATH);

    /* Its version, the CRC of the name that it stands for, and the name. */
    if (unicode.len > 5 && number_at(unicode, 1, 4) == crc32(0, (const Bytef *)name.data, (uInt)name.len))
        name = bytes_from(unicode, 5);
    return utf8_valid(name) || encoding_decode(arena, &name, "cp437", NULL, err) ? arena_copy(arena, name)
                                                                                 : NULL;
}

static bool take_entry(struct arena *arena, struct bytes *rest, struct zip_entry *entry, struct error *err)
{
    struct bytes header = *rest;
    size_t name_end = HEADER_SIZE + number_at(header, HEADER_NAME_LENGTH_AT, 2);
    size_t extra_end = name_end + number_at(header, HEADER_EXTRA_LENGTH_AT, 2);
    struct bytes extra = bytes_slice(header, name_end, extra_end);
    uint64_t mode = number_at(header, HEADER_MODE_AT, 2);

    if (extra_end > header.len)
        return error_set(err, "its directory is cut short");

    char *name = decode_name(arena, bytes_slice(header, HEADER_SIZE, name_end), extra, err);

    if (!name)
        return false;
    for (char *at = name; number_at(header, HEADER_SYSTEM_AT, 1) != SYSTEM_UNIX && (at = strchr(at, '\\'));)
        *at = '/';
    *entry =
        (struct zip_entry){name, mode ? (int)(mode & ALLPERMS) : -1, number_at(header, HEADER_OFFSET_AT, 4)};
    if (entry->offset == UINT32_MAX) {
        /* The field holds only those of its numbers that did not fit in the header. */
        size_t before = (size_t)(number_at(header, HEADER_SIZE_AT, 4) == UINT32_MAX) +
                        (number_at(header, HEADER_PACKED_SIZE_AT, 4) == UINT32_MAX);

        entry->offset = number_at(extra_field(extra, EXTRA_ZIP64), 8 * before, 8);
    }
    *rest = bytes_from(header, extra_end + number_at(header, HEADER_COMMENT_LENGTH_AT, 2));
    return true;
}

static struct bytes read_before(struct arena *arena, int fd, uint64_t end, uint64_t size)
{
    size = size < end ? size : end;

    char *data = arena_alloc(arena, size + 1);
    ssize_t got = pread(fd, data, size, (off_t)(end - size));

    return (struct bytes){data, got > 0 ? (size_t)got : 0};
}

/* It is found from its end, since a program may come before the archive and shift every offset. */
static bool read_directory(struct arena *arena, int fd, struct bytes *directory)
{
    off_t size = lseek(fd, 0, SEEK_END);
    struct bytes tail = read_before(arena, fd, size > 0 ? (uint64_t)size : 0,
                                    END64_SIZE + LOCATOR64_SIZE + END_SIZE + LONGEST_COMMENT);

    for (size_t after = END_SIZE; after <= tail.len; after++) {
        const char *end = tail.data + tail.len - after;
        size_t after64 = after + LOCATOR64_SIZE + END64_SIZE;

        if (memcmp(end, "PK\5\6", 4) != 0)
            continue;
        if (after64 <= tail.len && memcmp(tail.data + tail.len - after64, "PK\6\6", 4) == 0)
            *directory = read_before(arena, fd, (uint64_t)size - after64,
                                     number_at(tail, tail.len - after64 + END64_DIRECTORY_SIZE_AT, 8));
        else
            *directory = read_before(arena, fd, (uint64_t)size - after,
                                     number_at(tail, tail.len - after + END_DIRECTORY_SIZE_AT, 4));
        return true;
    }
    return false;
}

static int by_offset(const void *left, const void *right)
{
    uint64_t one = ((const struct zip_entry *)left)->offset;
    uint64_t other = ((const struct zip_entry *)right)->offset;

    return (one > other) - (one < other);
}

bool zip_directory_read(struct arena *arena, const char *path, struct zip_directory *directory,
                        struct error *err)
{
    int fd = location_open_path(path, O_RDONLY, 0, err);
    struct bytes rest = {0};

    if (fd == -1)
        return error_prefix(err, "cannot open it");

    bool found = read_directory(arena, fd, &rest);

    close(fd);
    if (!found)
        return error_set(err, "it is not a ZIP file, or its end is missing");
    *directory =
        (struct zip_directory){arena_array(arena, rest.len / HEADER_SIZE + 1, sizeof(struct zip_entry))};
    while (rest.len && !bytes_starts_with(rest, BYTES("PK\5\5"))) { /* which starts a signature */
        if (!bytes_starts_with(rest, BYTES("PK\1\2")))
            return error_set(err, "its directory is damaged");
        if (!take_entry(arena, &rest, &directory->entries[directory->count++], err))
            return false;
    }
    qsort(directory->entries, directory->count, sizeof *directory->entries, by_offset);
    return true;
}
