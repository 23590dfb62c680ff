/* Salt's filters that take a path on the machine that renders. */
#include "render/jinja/builtins/tables.h"

#include <ctype.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/utf8.h"

/* How many bytes Salt reads to tell text from binary. */
enum {
    SAMPLE_FOR_TEXT = 512,
    SAMPLE_FOR_BINARY = 2048,
    LONGEST_CHARACTER = 4,
    MOST_ODD_PERCENT = 30,
};

static bool is_completed_by(struct bytes start, char filler)
{
    char whole[LONGEST_CHARACTER];
    uint32_t character;

    memset(whole, filler, sizeof whole);
    memcpy(whole, start.data, start.len);
    return utf8_decode((struct bytes){whole, sizeof whole}, &character) > 0;
}

/* Every first byte of a character allows the lowest or the highest continuation byte after it. */
static bool is_cut_character(struct bytes rest)
{
    return rest.len < LONGEST_CHARACTER && (is_completed_by(rest, '\x80') || is_completed_by(rest, '\xbf'));
}

/* The sample may end within a character. */
static bool is_utf8(struct bytes sample)
{
    uint32_t character;
    size_t width;

    while (sample.len && (width = utf8_decode(sample, &character)))
        sample = bytes_from(sample, width);
    return !sample.len || is_cut_character(sample);
}

static bool is_binary(struct bytes sample)
{
    bool allows_high_bytes = is_utf8(sample);
    size_t odd = 0;

    if (bytes_has_nul(sample))
        return true;
    for (size_t i = 0; i < sample.len; i++) {
        unsigned char byte = sample.data[i];

        odd += isascii(byte) ? !isprint(byte) && !strchr("\n\r\t\f\b", byte) : !allows_high_bytes;
    }
    return odd * 100 > sample.len * MOST_ODD_PERCENT;
}

/* A file that cannot be read is neither. */
static bool is_of_kind(const struct use *use, int64_t sample_size, bool binary)
{
    char *sample = arena_alloc(use->arena, sample_size);
    int fd = open(use->subject->text.data, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    if (fd == -1)
        return false;

    ssize_t got = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? read(fd, sample, sample_size) : -1;

    close(fd);
    return got != -1 && is_binary((struct bytes){sample, got}) == binary;
}

static struct value *filter_is_bin_file(const struct use *use)
{
    return value_bool(is_of_kind(use, SAMPLE_FOR_BINARY, true));
}

static struct value *filter_is_text_file(const struct use *use)
{
    int64_t size = use_int(use, "blocksize");

    if (size < 0)
        return use_fail(use, "blocksize must not be negative");
    return render_has_room(use->render, size, 1) ? value_bool(is_of_kind(use, size, false)) : NULL;
}

static struct value *filter_is_empty(const struct use *use)
{
    struct stat status;

    return value_bool(stat(use->subject->text.data, &status) == 0 && status.st_size == 0);
}

/* The directory and all within it. Links are followed, but not round in a circle. */
static struct value *filter_list_files(const struct use *use)
{
    char *roots[] = {arena_copy(use->arena, use->subject->text), NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL, NULL);
    struct value *paths = value_list(use->arena);
    const FTSENT *entry;
    bool ok = true;

    list_append(paths, use->subject);
    if (!walk)
        return paths;
    while (ok && (entry = fts_read(walk))) {
        if (entry->fts_level > 0 && entry->fts_info != FTS_DP && entry->fts_info != FTS_DNR)
            list_append_text(paths, entry->fts_path);
        ok = render_step(use->render);
    }
    fts_close(walk);
    list_sort(paths);
    return ok ? paths : NULL;
}

const struct builtin file_filters[] = {
    {"is_bin_file", filter_is_bin_file, TAKES_CSTRING},
    {"is_text_file", filter_is_text_file, TAKES_CSTRING,
     WITH({"blocksize", TAKES_INT, OR_INT(SAMPLE_FOR_TEXT)})},
    {"is_empty", filter_is_empty, TAKES_CSTRING},
    {"list_files", filter_list_files, TAKES_CSTRING},
    {0},
};
