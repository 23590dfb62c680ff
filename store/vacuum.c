/*
 * SQLite can shorten only a file that was made with auto_vacuum, as earlier releases' were not. Such a file
 * is rebuilt once that is quick and there is room. Until then its free pages become holes.
 */
#include "store/vacuum.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FREE_SHARE_LEFT = 10, /* one part in so many */
    /* It is copied through memory and the log, while results wait. */
    LARGEST_REBUILD = 64 << 20,
    REBUILD_MARGIN = 1 << 20,
    TRUNKS_AT_ONCE = 8,
    FIRST_TRUNK_OFFSET = 32, /* in the file's header */
};

static const double LOCK_TIMEOUT = 0.1;

struct page_usage {
    int64_t page_size;
    int64_t pages;
    int64_t free_pages;
    int64_t has_auto_vacuum;
};

/* A page that lists free pages, as in "The Freelist" of SQLite's file format. All numbers are big-endian. */
struct trunk {
    uint32_t next;
    uint32_t count;
    uint32_t leaves[];
};

static bool measure(struct writer *writer, struct page_usage *usage, struct error *err)
{
    bool ok = writer_begin(writer, LOCK_TIMEOUT, err) &&
              database_number(writer->database, "PRAGMA page_size", NULL, &usage->page_size, err) &&
              database_number(writer->database, "PRAGMA page_count", NULL, &usage->pages, err) &&
              database_number(writer->database, "PRAGMA freelist_count", NULL, &usage->free_pages, err) &&
              database_number(writer->database, "PRAGMA auto_vacuum", NULL, &usage->has_auto_vacuum, err);

    writer_rollback(writer);
    return ok;
}

static off_t bytes_in_use(const struct page_usage *usage)
{
    return (usage->pages - usage->free_pages) * usage->page_size;
}

static bool is_worth_it(const struct writer *writer, const struct page_usage *usage)
{
    off_t unused = usage->has_auto_vacuum
                       ? usage->free_pages * usage->page_size
                       : writer->seen[WRITER_MAIN].st_blocks * S_BLKSIZE - bytes_in_use(usage);

    return unused > bytes_in_use(usage) / FREE_SHARE_LEFT || unused > writer_free_space(writer);
}

static bool move_pages(struct writer *writer, int64_t pages, struct error *err)
{
    char script[64];

    snprintf(script, sizeof script, "PRAGMA incremental_vacuum(%" PRId64 ")", pages);

    bool ok = writer_begin(writer, LOCK_TIMEOUT, err) && database_run_script(writer->database, script, err) &&
              writer_commit(writer, err);

    writer_rollback(writer);
    return ok;
}

/* It needs the room once in the log, and once more where the file has holes. */
static bool can_rebuild(const struct writer *writer, const struct page_usage *usage)
{
    return bytes_in_use(usage) <= LARGEST_REBUILD &&
           2 * bytes_in_use(usage) + REBUILD_MARGIN <= writer_free_space(writer);
}

static bool rebuild(struct writer *writer, struct error *err)
{
    bool ok = database_run_script(writer->database, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM", err);

    writer_note_own_change(writer);
    return ok;
}

static int compare_pages(const void *left, const void *right)
{
    uint32_t first = be32toh(*(const uint32_t *)left);
    uint32_t second = be32toh(*(const uint32_t *)right);

    return (first > second) - (first < second);
}

static bool fail_as_damaged(const struct writer *writer, struct error *err)
{
    return error_set(err, "%s: its list of free pages is damaged", writer->paths[WRITER_MAIN]);
}

/* A leaf holds nothing, and SQLite never reads one. */
static bool punch_leaves(const struct writer *writer, const struct page_usage *usage, struct trunk *trunk,
                         struct error *err)
{
    size_t count = be32toh(trunk->count);

    if (count > (usage->page_size - sizeof *trunk) / sizeof *trunk->leaves)
        return fail_as_damaged(writer, err);
    qsort(trunk->leaves, count, sizeof *trunk->leaves, compare_pages);
    if (count && (be32toh(trunk->leaves[0]) < 2 || be32toh(trunk->leaves[count - 1]) > usage->pages))
        return fail_as_damaged(writer, err);
    for (size_t i = 0; i < count;) {
        int64_t first = be32toh(trunk->leaves[i]);
        int64_t run = 0;

        for (; i < count && be32toh(trunk->leaves[i]) == first + run; i++)
            run++;
        if (fallocate(writer->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (first - 1) * usage->page_size,
                      run * usage->page_size) == -1)
            return error_errno(err, "cannot make holes in %s", writer->paths[WRITER_MAIN]);
    }
    return true;
}

static bool read_at(const struct writer *writer, void *into, size_t size, off_t offset, struct error *err)
{
    ssize_t got = pread(writer->fd, into, size, offset);

    if (got == -1)
        return error_errno(err, "cannot read %s", writer->paths[WRITER_MAIN]);
    return (size_t)got == size || fail_as_damaged(writer, err);
}

/* From the head each time, since a commit may have changed the chain. The next round gets what is missed. */
static bool punch_trunks(const struct writer *writer, const struct page_usage *usage, struct vacuum *vacuum,
                         struct error *err)
{
    struct trunk *trunk = xmalloc((size_t)usage->page_size);
    bool ok = read_at(writer, &trunk->next, sizeof trunk->next, FIRST_TRUNK_OFFSET, err);

    for (int64_t i = 0; ok && trunk->next && i < vacuum->trunks_punched + TRUNKS_AT_ONCE; i++) {
        ok = (i < usage->free_pages || fail_as_damaged(writer, err)) &&
             read_at(writer, trunk, (size_t)usage->page_size, (be32toh(trunk->next) - 1) * usage->page_size,
                     err) &&
             (i < vacuum->trunks_punched || punch_leaves(writer, usage, trunk, err));
    }
    vacuum->trunks_punched += ok ? TRUNKS_AT_ONCE : 0;
    vacuum->all_are_punched = ok && !trunk->next;
    free(trunk);
    return ok;
}

/*
 * With the log empty and the lock held, the main file is all there is, and no reader needs an earlier state.
 */
static bool punch_holes(struct writer *writer, const struct page_usage *usage, struct vacuum *vacuum,
                        struct error *err)
{
    bool ok = writer_empty_log(writer, LOCK_TIMEOUT, err) && writer_begin(writer, LOCK_TIMEOUT, err) &&
              (!writer_log_size(writer) || error_set(err, "another program is writing to the database")) &&
              punch_trunks(writer, usage, vacuum, err);

    writer_rollback(writer);
    writer_note_own_change(writer);
    return ok;
}

bool vacuum_step(struct writer *writer, struct vacuum *vacuum, int64_t pages, struct error *err)
{
    struct page_usage usage;

    if (!measure(writer, &usage, err))
        return false;
    if (!usage.has_auto_vacuum && can_rebuild(writer, &usage))
        return vacuum->is_done = rebuild(writer, err);
    vacuum->has_begun = vacuum->has_begun || is_worth_it(writer, &usage);
    vacuum->is_done = !vacuum->has_begun || !usage.free_pages || vacuum->all_are_punched;
    if (vacuum->is_done)
        return true;
    return usage.has_auto_vacuum ? move_pages(writer, pages, err) : punch_holes(writer, &usage, vacuum, err);
}
