#include "store/jobs_search.h"

#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "store/jobs.h"
#include "store/jobs_read.h"
#include "transport/client/job.h"

enum {
    /* Each page is a transaction of its own, since a long one would keep the log from being emptied. */
    PAGE_ROWS = 128,
};

struct scan {
    struct database *database;
    const struct job_search *search;
    const struct value *known;
    struct arena *scratch;
    struct value *found; /* the latest first */
    int64_t count;       /* with those that are known */
};

/* Whether any of the names, or the one name, matches any of the globs, which commas or a list separate. */
static bool any_matches(struct arena *arena, const struct value *globs, const struct value *names)
{
    for (size_t i = 0; value_is(globs, VALUE_LIST) && i < globs->count; i++) {
        if (!value_is(globs->items[i], VALUE_LIST) && any_matches(arena, globs->items[i], names))
            return true;
    }
    for (size_t i = 0; value_is(names, VALUE_LIST) && i < names->count; i++) {
        if (!value_is(names->items[i], VALUE_LIST) && any_matches(arena, globs, names->items[i]))
            return true;
    }
    if (value_is(globs, VALUE_LIST) || !value_is_string(names))
        return false;
    for (struct bytes glob, rest = bytes_of(value_str(arena, globs)); rest.len;) {
        bytes_cut(rest, BYTES(","), &glob, &rest);
        if (glob_matches(bytes_trim(glob), names->text))
            return true;
    }
    return false;
}

static bool shares_an_entry(const struct value *wanted, const struct value *metadata)
{
    for (size_t i = 0; i < wanted->count; i++) {
        if (value_equal(map_find(metadata, wanted->entries[i].key), wanted->entries[i].value))
            return true;
    }
    return false;
}

static bool matches(struct arena *arena, const struct job_search *search, const struct value *job)
{
    return (!search->metadata || shares_an_entry(search->metadata, map_get(job, "metadata"))) &&
           (!search->function || any_matches(arena, search->function, map_get(job, "fun"))) &&
           (!search->target || any_matches(arena, search->target, map_get(job, "tgt"))) &&
           !(search->skips_find_job && value_is_text(map_get(job, "fun"), JOB_FIND));
}

struct value *jobs_matching(struct arena *arena, const struct job_search *search, const struct value *jobs)
{
    struct value *found = value_map(arena);

    for (size_t i = 0; i < jobs->count; i++) {
        const char *jid = value_cstring(jobs->entries[i].key);
        const struct value *job = jobs->entries[i].value;

        if (map_get(job, JOBS_DAMAGED) ||
            (jid && (!search->earliest || strcmp(jid, search->earliest) >= 0) &&
             (!search->latest || strcmp(jid, search->latest) <= 0) && matches(arena, search, job)))
            map_put(found, jobs->entries[i].key, job);
    }
    return found;
}

static void add(struct scan *scan, const struct value *jid, const struct value *job)
{
    if (!map_find(scan->known, jid))
        map_put(scan->found, value_copy(scan->found->arena, jid), value_copy(scan->found->arena, job));
}

static void add_damaged(struct scan *scan, const struct value *jid, const struct error *err)
{
    struct value *stand_in = value_map(scan->scratch);

    map_set_text(stand_in, JOBS_DAMAGED, err->text);
    add(scan, jid, stand_in);
}

/* `row` is [rowid, jid]. */
static bool consider(struct scan *scan, const struct value *row, struct error *err)
{
    const struct value *jid = row->items[1];
    const struct value *rows =
        database_rows(scan->database, scan->scratch,
                      "SELECT jid, job FROM jobs WHERE rowid = ? AND created IS NOT " JOB_EXPIRING,
                      COLUMNS(AS_INT(row->items[0]->integer)), err);
    bool is_match = rows && rows->count && matches(scan->scratch, scan->search, rows->items[0]->items[1]);

    if (!rows && !database_met_damage(err))
        return false;
    if (!rows)
        add_damaged(scan, jid, err);
    else if (is_match)
        add(scan, jid, rows->items[0]->items[1]);
    scan->count += !rows || is_match;
    return true;
}

/* Considers the jobs before `*last`, and moves that back: to NULL at the end. */
static bool scan_page(struct scan *scan, const char **last, struct error *err)
{
    const char *earliest = scan->search->earliest ? scan->search->earliest : "";
    struct arena *arena = arena_new();
    const struct value *page =
        database_run(scan->database, "BEGIN", NULL, err)
            ? database_rows(
                  scan->database, arena,
                  "SELECT rowid, jid AS key FROM jobs WHERE jid < ? AND jid >= ? ORDER BY jid DESC LIMIT ?",
                  COLUMNS(AS_TEXT(*last), AS_TEXT(earliest), AS_INT(PAGE_ROWS)), err)
            : NULL;
    bool ok = page != NULL;

    for (size_t i = 0; ok && i < page->count && scan->count < scan->search->count; i++) {
        ok = consider(scan, page->items[i], err);
        arena_reset(scan->scratch);
    }
    *last = ok && page->count == PAGE_ROWS
                ? arena_copy(scan->found->arena, value_content(page->items[PAGE_ROWS - 1]->items[1]))
                : NULL;
    arena_free(arena);
    return ok && database_run(scan->database, "COMMIT", NULL, err);
}

/* An id that is no text sorts outside every range. */
static bool add_nameless(struct scan *scan, struct error *err)
{
    const struct value *rows = database_rows(scan->database, scan->scratch,
                                             "SELECT rowid FROM jobs WHERE jid IS NULL OR jid >= x'' LIMIT ?",
                                             COLUMNS(AS_INT(PAGE_ROWS)), err);

    for (size_t i = 0; rows && i < rows->count; i++) {
        const struct value *name =
            value_printf(scan->scratch, "#%s", value_str(scan->scratch, rows->items[i]->items[0]));

        error_format(err, "the column 'jid' is damaged in the row %s of the jobs", name->text.data);
        add_damaged(scan, name, err);
    }
    return rows != NULL;
}

struct value *jobs_search(struct arena *arena, const struct config *config, const struct job_search *search,
                          const struct value *known, struct error *err)
{
    struct scan scan = {database_open_to_read(config, err), search, known, arena_new(), value_map(arena)};
    /* The first text after `latest`, or after all of UTF-8. */
    const char *last = search->latest ? arena_printf(arena, "%s\x01", search->latest) : "\xff\xff";
    bool ok = scan.database && add_nameless(&scan, err);

    while (ok && last && scan.count < search->count)
        ok = scan_page(&scan, &last, err);
    database_close(scan.database);
    arena_free(scan.scratch);
    return ok ? map_sorted(arena, scan.found) : NULL;
}
