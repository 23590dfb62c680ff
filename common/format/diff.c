/* The longest run of shared lines is matched first, and then the same is done on either side of it. */
#include "common/format/diff.h"

#include <sys/param.h>

enum {
    CONTEXT = 3,
    /* From this many lines on, one that makes up more than a hundredth of them starts no run. */
    MANY_LINES = 200,
    /* Past this much searching, what is still unmatched counts as replaced. */
    MOST_STEPS = 50000000,
};

/* Lines [old, old_end) of one text, and [new, new_end) of the other. */
struct line_span {
    size_t old;
    size_t old_end;
    size_t new;
    size_t new_end;
};

/* The run of shared lines that ends at a new line, as found in one round of the search. */
struct match_run {
    size_t round;
    size_t length;
};

struct differ {
    const struct value *old;
    const struct value *new;
    const struct value **places; /* for each old line, where the new text has it, the last first; or NULL */
    struct match_run *match_runs;
    size_t round;
    size_t steps;
    bool *old_kept;
    bool *new_kept;
};

struct value *diff_lines(struct arena *arena, struct bytes text)
{
    struct value *lines = value_list(arena);

    while (text.len) {
        const char *end = memchr(text.data, '\n', text.len);
        size_t len = end ? (size_t)(end - text.data) + 1 : text.len;

        list_append(lines, value_string(arena, bytes_slice(text, 0, len)));
        text = bytes_from(text, len);
    }
    return lines;
}

static void index_lines(struct arena *arena, struct differ *differ)
{
    struct value *index = value_map(arena);
    size_t count = differ->new->count;

    for (size_t i = count; i-- > 0;) {
        if (!map_find(index, differ->new->items[i]))
            map_put(index, differ->new->items[i], value_list(arena));
        list_append(map_find(index, differ->new->items[i]), value_int(arena, (int64_t)i));
    }
    for (size_t i = 0; i < differ->old->count; i++) {
        const struct value *places = map_find(index, differ->old->items[i]);

        differ->places[i] =
            places && (count < MANY_LINES || places->count <= count / 100 + 1) ? places : NULL;
    }
}

static bool same_line(const struct differ *differ, size_t old, size_t new)
{
    return bytes_equal(differ->old->items[old]->text, differ->new->items[new]->text);
}

static void extend_match_runs(struct differ *differ, struct line_span within, size_t old,
                              struct line_span *best)
{
    const struct value *places = differ->places[old];

    differ->round++;
    differ->steps += 1 + (places ? places->count : 0);
    for (size_t i = 0; places && i < places->count; i++) {
        size_t new = (size_t)places->items[i]->integer;

        if (new < within.new || new >= within.new_end)
            continue;

        bool continues = new > within.new && differ->match_runs[new - 1].round == differ->round - 1;
        size_t length = continues ? differ->match_runs[new - 1].length + 1 : 1;
        size_t longest = best->old_end - best->old;

        differ->match_runs[new] = (struct match_run){differ->round, length};
        if (length > longest || (length == longest && best->old_end == old + 1))
            *best = (struct line_span){old + 1 - length, old + 1, new + 1 - length, new + 1};
    }
}

static struct line_span longest_match(struct differ *differ, struct line_span within)
{
    struct line_span best = {within.old, within.old, within.new, within.new};

    differ->round++;
    for (size_t old = within.old; old < within.old_end && differ->steps < MOST_STEPS; old++)
        extend_match_runs(differ, within, old, &best);
    for (; best.old > within.old && best.new > within.new &&same_line(differ, best.old - 1, best.new - 1);
         best.old--)
        best.new --;
    for (; best.old_end < within.old_end && best.new_end < within.new_end &&
           same_line(differ, best.old_end, best.new_end);
         best.old_end++)
        best.new_end++;
    return best;
}

static void match_lines(struct arena *arena, struct differ *differ)
{
    struct line_span *pending = arena_array(arena, (size_t)differ->old->count + 2, sizeof *pending);
    size_t count = 0;

    pending[count++] = (struct line_span){0, differ->old->count, 0, differ->new->count};
    while (count) {
        struct line_span within = pending[--count];
        struct line_span match = longest_match(differ, within);

        if (match.old == match.old_end)
            continue;
        memset(differ->old_kept + match.old, true, match.old_end - match.old);
        memset(differ->new_kept + match.new, true, match.new_end - match.new);
        pending[count++] = (struct line_span){within.old, match.old, within.new, match.new};
        pending[count++] = (struct line_span){match.old_end, within.old_end, match.new_end, within.new_end};
    }
}

/* How many lines are shared from the end of `span` on. */
static size_t shared_after(const struct differ *differ, struct line_span span)
{
    size_t count = 0;

    while (span.old_end + count < differ->old->count && span.new_end + count < differ->new->count &&
           differ->old_kept[span.old_end + count] && differ->new_kept[span.new_end + count])
        count++;
    return count;
}

static bool reaches_end(const struct differ *differ, struct line_span span, size_t further)
{
    return span.old_end + further == differ->old->count && span.new_end + further == differ->new->count;
}

/* From the change that starts `shared` lines after `last`, to the last change that is near enough. */
static struct line_span next_hunk(const struct differ *differ, struct line_span last, size_t shared)
{
    size_t lead = MIN(shared, CONTEXT);
    struct line_span hunk = {last.old_end + shared - lead, last.old_end, last.new_end + shared - lead,
                             last.new_end};

    do {
        hunk.old_end += shared;
        hunk.new_end += shared;
        while (hunk.old_end < differ->old->count && !differ->old_kept[hunk.old_end])
            hunk.old_end++;
        while (hunk.new_end < differ->new->count && !differ->new_kept[hunk.new_end])
            hunk.new_end++;
        shared = shared_after(differ, hunk);
    } while (shared <= (size_t)2 * CONTEXT && !reaches_end(differ, hunk, shared));
    hunk.old_end += MIN(shared, CONTEXT);
    hunk.new_end += MIN(shared, CONTEXT);
    return hunk;
}

static void write_range(struct buffer *out, char sign, size_t start, size_t end)
{
    if (end - start == 1)
        buffer_printf(out, " %c%zu", sign, end);
    else
        buffer_printf(out, " %c%zu,%zu", sign, start + (end > start), end - start);
}

static void write_line(struct buffer *out, char sign, const struct value *line)
{
    buffer_add_char(out, sign);
    buffer_add(out, line->text);
}

static void write_hunk(struct buffer *out, const struct differ *differ, struct line_span hunk)
{
    buffer_add_text(out, "@@");
    write_range(out, '-', hunk.old, hunk.old_end);
    write_range(out, '+', hunk.new, hunk.new_end);
    buffer_add_text(out, " @@\n");
    while (hunk.old < hunk.old_end || hunk.new < hunk.new_end) {
        if (hunk.old < hunk.old_end && !differ->old_kept[hunk.old]) {
            write_line(out, '-', differ->old->items[hunk.old++]);
        } else if (hunk.new < hunk.new_end && !differ->new_kept[hunk.new]) {
            write_line(out, '+', differ->new->items[hunk.new ++]);
        } else {
            write_line(out, ' ', differ->old->items[hunk.old++]);
            hunk.new ++;
        }
    }
}

void diff_unified(struct buffer *out, struct bytes old, struct bytes new, const char *old_name,
                  const char *new_name)
{
    if (bytes_equal(old, new))
        return;

    struct arena *arena = arena_new();
    struct differ differ = {diff_lines(arena, old), diff_lines(arena, new)};
    struct line_span hunk = {0};

    differ.places = arena_array(arena, differ.old->count, sizeof *differ.places);
    differ.match_runs = arena_array(arena, differ.new->count, sizeof *differ.match_runs);
    differ.old_kept = arena_array(arena, differ.old->count, sizeof(bool));
    differ.new_kept = arena_array(arena, differ.new->count, sizeof(bool));
    index_lines(arena, &differ);
    match_lines(arena, &differ);
    buffer_printf(out, "--- %s\n+++ %s\n", old_name, new_name);
    for (size_t shared; shared = shared_after(&differ, hunk), !reaches_end(&differ, hunk, shared);) {
        hunk = next_hunk(&differ, hunk, shared);
        write_hunk(out, &differ, hunk);
    }
    arena_free(arena);
}
