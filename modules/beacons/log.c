/*
 * The beacon log: fires for each new line of a file that matches a tag's regular expression. It follows a
 * rotation.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/pattern/regex.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"

enum {
    MOST_PER_POLL = 4 << 20,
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

static void report(struct beacon_poll *poll, const struct value *tag, struct bytes line)
{
    struct value *data = beacon_event(poll, value_str(poll->arena, tag));

    map_set_text(data, "match", "yes");
    map_set(data, "raw", value_string(poll->arena, line));
    map_set_text(data, "error", "");
}

static void match_lines(struct beacon_poll *poll, struct bytes rest)
{
    const struct value *tags = map_get(poll->settings, "tags");
    struct regex **patterns = arena_array(poll->arena, tags->count, sizeof(struct regex *));
    struct bytes line;

    for (size_t i = 0; i < tags->count; i++)
        patterns[i] = pattern_of(poll->arena, &tags->entries[i], poll->err);
    while (bytes_cut(rest, BYTES("\n"), &line, &rest)) {
        line.len -= bytes_ends_with(line, BYTES("\r"));
        for (size_t i = 0; i < tags->count; i++) {
            if (regex_test(patterns[i], line, REGEX_AT_START))
                report(poll, tags->entries[i].key, line);
        }
    }
}

/* The first poll starts at the end; a file that is new or has shrunk is read from its start. */
static off_t place_to_resume(const struct value *memory, const struct stat *file)
{
    const struct value *inode = map_get(memory, "inode");
    off_t offset = (off_t)value_whole(map_get(memory, "offset"), file->st_size);

    return offset > file->st_size || (inode && inode->integer != (int64_t)file->st_ino) ? 0 : offset;
}

/* An unfinished line waits for its end, unless it fills the whole poll. Sets errno on failure. */
static bool read_new_lines(struct beacon_poll *poll, int fd)
{
    struct stat file;

    if (fstat(fd, &file) == -1)
        return false;

    off_t offset = place_to_resume(poll->memory, &file);
    size_t wanted = file.st_size - offset < MOST_PER_POLL ? (size_t)(file.st_size - offset) : MOST_PER_POLL;
    char *news = arena_alloc(poll->arena, wanted + 1);
    ssize_t len = pread(fd, news, wanted, offset);

    if (len == -1)
        return false;

    const char *last_end = memrchr(news, '\n', (size_t)len);

    match_lines(poll, (struct bytes){news, (size_t)len});
    if (last_end || len == MOST_PER_POLL)
        offset += last_end ? last_end + 1 - news : len;
    map_set_int(poll->memory, "offset", offset);
    map_set_int(poll->memory, "inode", (int64_t)file.st_ino);
    return true;
}

static bool poll_log(struct beacon_poll *poll)
{
    const char *path = map_cstring(poll->settings, "file");
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd == -1 && errno == ENOENT) {
        map_set_int(poll->memory, "offset", 0);
        return true;
    }

    bool ok = (fd != -1 && read_new_lines(poll, fd)) || error_errno(poll->err, "cannot read %s", path);

    if (fd != -1)
        close(fd);
    return ok;
}

const struct beacon_type beacon_log = {"log", BEACON_KEYS("file", "tags"), check, poll_log,
                                       .may_block = true};
