/* Fires for each new line of a file that matches a tag's regular expression. It follows a rotation. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/pattern/regex.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"

enum {
    MOST_PER_LOOK = 4 << 20,
};

static struct regex *pattern_of(struct arena *arena, const struct entry *tag, struct error *err)
{
    const struct value *pattern = map_get(tag->value, "regex");

    if (value_truthy(pattern))
        return regex_compile(arena, bytes_of(value_str(arena, pattern)), 0, err);
    error_format(err, "the tag %s has no regex", value_str(arena, tag->key));
    return NULL;
}

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    const struct value *tags = map_get(settings, "tags");

    if (!map_cstring(settings, "file"))
        return error_set(err, "it needs file, as a path");
    if (!beacon_check_table(arena, settings, "tags", BEACON_KEYS("regex"), err))
        return false;
    for (size_t i = 0; i < tags->count; i++) {
        if (!pattern_of(arena, &tags->entries[i], err))
            return false;
    }
    return true;
}

static void report(struct look *look, const struct value *tag, struct bytes line)
{
    struct value *data = beacon_event(look, value_str(look->arena, tag));

    map_set_text(data, "match", "yes");
    map_set(data, "raw", value_string(look->arena, line));
    map_set_text(data, "error", "");
}

static void match_lines(struct look *look, struct bytes rest)
{
    const struct value *tags = map_get(look->settings, "tags");
    struct regex **patterns = arena_array(look->arena, tags->count, sizeof(struct regex *));
    struct bytes line;

    for (size_t i = 0; i < tags->count; i++)
        patterns[i] = pattern_of(look->arena, &tags->entries[i], look->err);
    while (bytes_cut(rest, BYTES("\n"), &line, &rest)) {
        line.len -= bytes_ends_with(line, BYTES("\r"));
        for (size_t i = 0; i < tags->count; i++) {
            if (regex_test(patterns[i], line, REGEX_AT_START))
                report(look, tags->entries[i].key, line);
        }
    }
}

/* The first look starts at the end; a file that is new or has shrunk is read from its start. */
static off_t place_to_resume(const struct value *memory, const struct stat *file)
{
    const struct value *inode = map_get(memory, "inode");
    off_t offset = (off_t)value_whole(map_get(memory, "offset"), file->st_size);

    return offset > file->st_size || (inode && inode->integer != (int64_t)file->st_ino) ? 0 : offset;
}

/* An unfinished line waits for its end, unless it fills the whole look. Sets errno on failure. */
static bool read_news(struct look *look, int fd)
{
    struct stat file;

    if (fstat(fd, &file) == -1)
        return false;

    off_t offset = place_to_resume(look->memory, &file);
    size_t wanted = file.st_size - offset < MOST_PER_LOOK ? (size_t)(file.st_size - offset) : MOST_PER_LOOK;
    char *news = arena_alloc(look->arena, wanted + 1);
    ssize_t len = pread(fd, news, wanted, offset);

    if (len == -1)
        return false;

    const char *last_end = memrchr(news, '\n', (size_t)len);

    match_lines(look, (struct bytes){news, (size_t)len});
    if (last_end || len == MOST_PER_LOOK)
        offset += last_end ? last_end + 1 - news : len;
    map_set_int(look->memory, "offset", offset);
    map_set_int(look->memory, "inode", (int64_t)file.st_ino);
    return true;
}

static bool look_at_log(struct look *look)
{
    const char *path = map_cstring(look->settings, "file");
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd == -1 && errno == ENOENT) {
        map_set_int(look->memory, "offset", 0);
        return true;
    }

    bool ok = (fd != -1 && read_news(look, fd)) || error_errno(look->err, "cannot read %s", path);

    if (fd != -1)
        close(fd);
    return ok;
}

const struct beacon_kind beacon_log = {"log", BEACON_KEYS("file", "tags"), check, look_at_log,
                                       .may_block = true};
