/* The report of a state run: a block or a line for each state, then the counts. */
#include <math.h>
#include <stdlib.h>

#include "common/base/utf8.h"
#include "common/output/canvas.h"
#include "common/output/states.h"
#include "common/value/print.h"

enum {
    FIELD_INDENT = 14,
    PAGE_WIDTH = 80,
    LABEL_WIDTH = sizeof "Succeeded: " - 1,
};

struct counts {
    size_t of[ROW_OUTCOME_KINDS];
    size_t changed;
    size_t warned;
    double serial_ms;
    double longest_parallel_ms;
};

/* One minion's part of the report. */
struct minion_report {
    struct canvas canvas;
    const char *color; /* of its heading */
    struct counts counts;
    size_t depth;
};

static bool draw_hosts(struct canvas *canvas, const struct value *data, size_t depth, bool *changed);

static void line(struct minion_report *page, size_t indent, const char *color, const char *text)
{
    canvas_line(&page->canvas, indent, color, bytes_of(text), "");
}

#define TEXT(page, ...) arena_printf((page)->canvas.scratch, __VA_ARGS__)

static const char *field(struct minion_report *page, const struct state_row *row, const char *key)
{
    const struct value *value = map_get(row->result, key);

    return value ? canvas_str(&page->canvas, value).data : "";
}

/* The further lines of `text` start under its first. */
static const char *hanging(struct minion_report *page, struct bytes text, size_t indent)
{
    struct buffer out = {0};
    struct bytes part;

    while (bytes_cut(text, BYTES("\n"), &part, &text)) {
        buffer_add(&out, part);
        buffer_add_char(&out, '\n');
        buffer_repeat(&out, ' ', indent);
    }
    buffer_add(&out, part);
    return buffer_finish(&out, page->canvas.scratch).data;
}

static void draw_warnings(struct minion_report *page, const struct value *warnings)
{
    struct buffer text = {0};
    size_t column = FIELD_INDENT;

    for (size_t i = 0; i < warnings->count; i++) {
        struct bytes rest = canvas_str(&page->canvas, warnings->items[i]);

        while ((rest = bytes_trim(rest)).len) {
            struct bytes word = bytes_slice(rest, 0, strcspn(rest.data, " \n"));
            bool fits = column + 1 + word.len <= PAGE_WIDTH;

            if (text.len)
                buffer_add_char(&text, fits ? ' ' : '\n');
            column = (text.len && fits ? column + 1 : FIELD_INDENT) + word.len;
            buffer_add(&text, word);
            rest = bytes_from(rest, word.len ? word.len : 1);
        }
    }
    line(page, 3, COLOR_LIGHT_RED,
         TEXT(page, " Warnings: %s", hanging(page, buffer_bytes(&text), FIELD_INDENT)));
    buffer_free(&text);
}

static const struct value *warnings_of(const struct state_row *row)
{
    const struct value *warnings = map_get(row->result, "warnings");

    return value_is(warnings, VALUE_LIST) ? warnings : NULL;
}

static bool is_timed(const struct minion_report *page, const struct state_row *row)
{
    return !page->canvas.style->states.untimed && map_get(row->result, "start_time");
}

static void draw_terse(struct minion_report *page, const struct state_row *row, const char *color)
{
    const char *word = row_outcome_word(row->result);
    const char *start = field(page, row, "start_time");
    const char *duration = field(page, row, "duration");
    bool timed = is_timed(page, row);

    if (warnings_of(row))
        draw_warnings(page, warnings_of(row));
    if (page->canvas.style->states.tabular)
        line(page, 0, color,
             TEXT(page, "%s%10s.%-10s %-7s   Name: %s",
                  timed ? TEXT(page, "%s [%7s ms] ", start, duration) : "", row->module, row->function, word,
                  row->name));
    else
        line(page, 1, color,
             TEXT(page, " Name: %s - Function: %s.%s - Result: %s%s", row->name, row->module, row->function,
                  word, timed ? TEXT(page, " - Started: %s - Duration: %s ms", start, duration) : ""));
}

static void draw_full(struct minion_report *page, const struct state_row *row, const char *color,
                      struct bytes changes)
{
    struct bytes comment = bytes_trim(bytes_of(field(page, row, "comment")));

    line(page, 0, color, "----------");
    line(page, 4, color, TEXT(page, "      ID: %s", row->id));
    line(page, 4, color, TEXT(page, "Function: %s.%s", row->module, row->function));
    if (strcmp(row->id, row->name) != 0)
        line(page, 4, color, TEXT(page, "    Name: %s", row->name));
    line(page, 4, color, TEXT(page, "  Result: %s", field(page, row, "result")));
    line(page, 4, color, TEXT(page, " Comment: %s", hanging(page, comment, FIELD_INDENT)));
    if (is_timed(page, row)) {
        line(page, 4, color, TEXT(page, " Started: %s", field(page, row, "start_time")));
        line(page, 4, color, TEXT(page, "Duration: %s ms", field(page, row, "duration")));
    }
    line(page, 0, color, "     Changes:   ");
    buffer_add(page->canvas.out, changes);
    if (warnings_of(row))
        draw_warnings(page, warnings_of(row));
}

/* An orchestration's step holds the reports of its minions, and has changed only if one of those has. */
static bool draw_changes(struct minion_report *page, const struct value *changes, struct buffer *out,
                         bool *changed)
{
    const struct value *runs =
        value_is_text(map_get(changes, "out"), "highstate") ? map_get(changes, "ret") : NULL;
    const struct value *wrapped = map_get(changes, "return");
    struct canvas canvas = page->canvas;
    struct buffer inner = {0};
    struct bytes one;

    if (value_is_text(map_get(wrapped, "outputter"), "highstate"))
        runs = map_get(wrapped, "data");
    if (!value_is(runs, VALUE_MAP)) {
        canvas.out = out;
        *changed = value_truthy(changes);
        return !*changed || draw_nested_at(&canvas, changes, FIELD_INDENT);
    }
    canvas.out = &inner;

    bool ok = draw_hosts(&canvas, runs, page->depth + 1, changed);

    for (struct bytes rest = buffer_bytes(&inner); utf8_take_line(&rest, &one);)
        buffer_printf(out, "%*s%.*s\n", FIELD_INDENT, "", BYTES_ARGS(one));
    buffer_free(&inner);
    return ok;
}

static void count(struct counts *counts, const struct state_row *row, bool changed)
{
    double duration = value_number(map_get(row->result, "duration"), 0);

    counts->of[row_outcome_of(row->result)] += row->count;
    if (changed)
        counts->changed += row->count > 1 ? row->changed_count : 1;
    counts->warned += warnings_of(row) != NULL;
    if (map_get(row->result, "__parallel__"))
        counts->longest_parallel_ms = fmax(counts->longest_parallel_ms, duration);
    else
        counts->serial_ms += duration;
}

static bool draw_state(struct minion_report *page, struct state_row *row)
{
    enum row_outcome row_outcome = row_outcome_of(row->result);
    struct buffer changes = {0};
    bool changed = false;
    bool ok = draw_changes(page, map_get(row->result, "changes"), &changes, &changed);
    enum state_detail detail = state_row_detail(row, changed, &page->canvas.style->states);
    const char *color = row_outcome_color(row_outcome, changed);

    count(&page->counts, row, changed);
    if (row_outcome != ROW_OUTCOME_GOOD)
        page->color = color;
    if (detail == DETAIL_TERSE)
        draw_terse(page, row, color);
    else if (detail == DETAIL_FULL)
        draw_full(page, row, color, buffer_bytes(&changes));
    buffer_free(&changes);
    return ok;
}

static const char *number(struct minion_report *page, int width, const char *label, const char *number)
{
    return TEXT(page, "%s: %*s", label, width - (int)strlen(label) - 2, number);
}

static const char *percentage(struct minion_report *page, size_t part, size_t whole)
{
    return value_repr(page->canvas.scratch,
                      value_float(page->canvas.scratch, round(10000 * (double)part / (double)whole) / 100));
}

static void draw_succeeded(struct minion_report *page, int width, size_t succeeded)
{
    size_t pending = page->counts.of[ROW_OUTCOME_PENDING];
    size_t changed = page->counts.changed;
    const char *notes =
        TEXT(page, " (%s%s%s)", pending ? TEXT(page, "unchanged=%zu", pending) : "",
             pending && changed ? ", " : "", changed ? TEXT(page, "changed=%zu", changed) : "");

    canvas_line(&page->canvas, 0, COLOR_GREEN,
                bytes_of(number(page, width, "Succeeded", TEXT(page, "%zu", succeeded))),
                pending || changed ? notes : "");
}

static void draw_summary(struct minion_report *page, const char *host)
{
    const struct state_style *style = &page->canvas.style->states;
    const struct counts *counts = &page->counts;
    size_t failed = counts->of[ROW_OUTCOME_FAILED];
    size_t succeeded = counts->of[ROW_OUTCOME_GOOD] + counts->of[ROW_OUTCOME_PENDING];
    size_t total = failed + succeeded;
    double most = fmax(fmax((double)counts->of[ROW_OUTCOME_GOOD], (double)counts->of[ROW_OUTCOME_PENDING]),
                       (double)failed);
    int width = LABEL_WIDTH + (total ? (int)strlen(TEXT(page, "%.0f", most)) : 0);
    const char *rule = TEXT(page, "%.*s", width, "--------------------------------");
    const char *failure_color = failed ? COLOR_RED : COLOR_CYAN;
    double ms = counts->serial_ms + counts->longest_parallel_ms;

    line(page, 0, COLOR_CYAN, TEXT(page, "\nSummary for %s\n%s", host, rule));
    draw_succeeded(page, width, succeeded);
    line(page, 0, failure_color, number(page, width, "Failed", TEXT(page, "%zu", failed)));
    if (style->percentages && total) {
        line(page, 0, COLOR_GREEN, number(page, width, "Success %", percentage(page, succeeded, total)));
        line(page, 0, failure_color, number(page, width, "Failure %", percentage(page, failed, total)));
    }
    if (counts->warned)
        line(page, 0, COLOR_LIGHT_RED, number(page, width, "Warnings", TEXT(page, "%zu", counts->warned)));
    line(page, 0, COLOR_CYAN, TEXT(page, "%s\nTotal states run: %*zu", rule, width - 7, total));
    if (!style->untimed)
        line(page, 0, COLOR_CYAN,
             TEXT(page, "Total run time: %*.3f %s", width - 5, ms > 999 ? ms / 1000 : ms,
                  ms > 999 ? "s" : "ms"));
}

static bool draw_run(struct minion_report *page, const char *host, const struct value *results)
{
    struct state_rows rows = state_rows_of(page->canvas.scratch, results, &page->canvas.style->states);

    if (!rows.all_are_states)
        return draw_nested_at(&page->canvas, results, 4);
    for (size_t i = 0; i < rows.count; i++) {
        if (!draw_state(page, &rows.items[i]))
            return false;
    }
    draw_summary(page, host);
    return true;
}

static void draw_errors(struct minion_report *page, const struct value *errors)
{
    page->color = COLOR_LIGHT_RED;
    line(page, 4, page->color, "Data failed to compile:");
    for (size_t i = 0; i < errors->count; i++)
        line(page, 0, page->color,
             TEXT(page, "----------\n    %s", canvas_str(&page->canvas, errors->items[i]).data));
}

static void draw_plain(struct minion_report *page, const struct value *data)
{
    struct bytes one;

    page->color = COLOR_CYAN;
    page->counts.changed = 1;
    for (struct bytes rest = canvas_str(&page->canvas, data); utf8_take_line(&rest, &one);)
        line(page, 0, COLOR_GREEN, TEXT(page, "    %.*s", BYTES_ARGS(one)));
}

static bool draw_hosts(struct canvas *canvas, const struct value *data, size_t depth, bool *changed)
{
    bool ok = print_within_limits(canvas->out, depth, canvas->err);

    for (size_t i = 0; ok && i < data->count; i++) {
        const char *host = canvas_str(canvas, data->entries[i].key).data;
        const struct value *outcome = data->entries[i].value;
        struct buffer body = {0};
        struct minion_report page = {
            {&body, canvas->scratch, canvas->style, canvas->err}, COLOR_GREEN, .depth = depth};

        if (outcome->type == VALUE_MAP)
            ok = draw_run(&page, host, outcome);
        else if (outcome->type == VALUE_LIST)
            draw_errors(&page, outcome);
        else
            draw_plain(&page, outcome);
        canvas_line(canvas, 0, page.color, bytes_of(TEXT(&page, "%s:", host)), "");
        canvas_add(canvas, buffer_bytes(&body));
        buffer_free(&body);
        *changed |= page.counts.changed > 0;
    }
    return ok;
}

/* A runner's result, and its record in the job cache, have the report under "data". */
static const struct value *unwrapped(const struct value *data)
{
    const struct value *only = value_is(data, VALUE_MAP) && data->count == 1 ? data->entries[0].value : NULL;

    if (map_get(only, "jid") && map_get(only, "fun"))
        data = only;
    if (map_get(data, "return") && map_get(data, "fun"))
        data = map_get(data, "return");
    return map_get(data, "outputter") && map_get(data, "data") ? map_get(data, "data") : data;
}

bool draw_highstate(struct canvas *canvas, const struct value *data)
{
    bool changed = false;

    data = unwrapped(data);
    return data->type == VALUE_MAP ? draw_hosts(canvas, data, 0, &changed) : draw_nested(canvas, data);
}
