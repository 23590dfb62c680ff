#include "common/output/states.h"

#include <math.h>
#include <stdlib.h>

#include "common/output/canvas.h"
#include "common/value/print.h"

#define TAG_SEPARATOR BYTES("_|-")

enum row_outcome row_outcome_of(const struct value *result)
{
    const struct value *row_outcome = map_get(result, "result");

    if (value_is_none(row_outcome))
        return ROW_OUTCOME_PENDING;
    return value_truthy(row_outcome) ? ROW_OUTCOME_GOOD : ROW_OUTCOME_FAILED;
}

const char *row_outcome_word(const struct value *result)
{
    if (row_outcome_of(result) == ROW_OUTCOME_GOOD)
        return value_truthy(map_get(result, "changes")) ? "Changed" : "Clean";
    return row_outcome_of(result) == ROW_OUTCOME_FAILED ? "Failed" : "Differs";
}

const char *row_outcome_color(enum row_outcome row_outcome, bool changed)
{
    if (row_outcome == ROW_OUTCOME_GOOD)
        return changed ? COLOR_CYAN : COLOR_GREEN;
    return row_outcome == ROW_OUTCOME_FAILED ? COLOR_RED : COLOR_LIGHT_YELLOW;
}

/* A tag is module_|-id_|-name_|-function, and the name may hold the separator. */
static bool read_row(struct arena *arena, struct entry state, struct state_row *row)
{
    struct value *parts = list_split(arena, value_content(state.key), TAG_SEPARATOR);

    if (parts->count < 4 || !map_get(state.value, "result"))
        return false;

    struct bytes function = parts->items[parts->count - 1]->text;
    size_t start = parts->items[0]->text.len + parts->items[1]->text.len + 2 * TAG_SEPARATOR.len;
    size_t end = state.key->text.len - function.len - TAG_SEPARATOR.len;

    *row = (struct state_row){
        .module = parts->items[0]->text.data,
        .id = parts->items[1]->text.data,
        .name = arena_copy(arena, bytes_slice(state.key->text, start, end)),
        .function = function.data,
        .result = state.value,
        .count = 1,
    };
    return true;
}

static int by_run_number(const void *left, const void *right)
{
    double first = value_number(map_get(((const struct state_row *)left)->result, "__run_num__"), 0);
    double second = value_number(map_get(((const struct state_row *)right)->result, "__run_num__"), 0);

    return (first > second) - (first < second);
}

static void add_changes(struct state_row *group, struct value *result, const struct state_row *row)
{
    const struct value *changes = map_get(row->result, "changes");
    struct value *all = map_get(result, "changes");

    if (!value_truthy(changes))
        return;
    if (!group->changed_count++)
        map_set(all, "compressed changes", value_map(result->arena));
    map_set(map_get(all, "compressed changes"), row->name, changes);
}

static void absorb(struct arena *arena, struct state_row *group, const struct state_row *row)
{
    struct value *result = value_map(arena);
    double duration = value_number(map_get(group->result, "duration"), 0) +
                      value_number(map_get(row->result, "duration"), 0);

    map_update(result, group->result);
    if (group->count++ == 1) {
        map_set(result, "changes", value_map(arena));
        add_changes(group, result, group);
    }
    add_changes(group, result, row);
    map_set(result, "duration", value_float(arena, round(duration * 1000) / 1000));
    group->result = result;
}

/* One row for the states of an ID that ended alike. */
static void compress(struct arena *arena, struct state_rows *rows)
{
    struct value *places = value_map(arena);
    size_t kept = 0;

    for (size_t i = 0; i < rows->count; i++) {
        const struct state_row *row = &rows->items[i];
        const char *key = arena_printf(arena, "%s %d %s", row->module, row_outcome_of(row->result), row->id);
        const struct value *place = map_get(places, key);

        if (place) {
            absorb(arena, &rows->items[place->integer], row);
        } else {
            map_set_int(places, key, (int64_t)kept);
            rows->items[kept++] = *row;
        }
    }
    rows->count = kept;
    for (struct state_row *row = rows->items; row < rows->items + kept; row++) {
        if (row->count > 1)
            row->name = row->id = arena_printf(arena, "%s (%zu)", row->id, row->count);
    }
}

struct state_rows state_rows_of(struct arena *arena, const struct value *results,
                                const struct state_style *style)
{
    struct state_rows rows = {arena_array(arena, results->count, sizeof(struct state_row))};

    for (size_t i = 0; i < results->count; i++)
        rows.count += read_row(arena, results->entries[i], &rows.items[rows.count]);
    rows.all_are_states = rows.count == results->count;
    qsort(rows.items, rows.count, sizeof *rows.items, by_run_number);
    if (style->compress_ids)
        compress(arena, &rows);
    for (size_t i = 0; style->mode && bytes_ends_with(bytes_of(style->mode), BYTES("_id")) && i < rows.count;
         i++)
        rows.items[i].name = rows.items[i].id;
    return rows;
}

static bool mode_is(const struct state_style *style, const char *mode)
{
    return style->mode && bytes_starts_with(bytes_of(style->mode), bytes_of(mode));
}

/* `setting` is a list of results, or text with commas between them. */
static bool names_row_outcome(const struct value *setting, enum row_outcome row_outcome)
{
    static const char *const words[] = {"False", "True", "None"};
    struct buffer text = {0};

    if (value_is_none(setting))
        return false;
    print_str(&text, setting);

    bool found =
        memmem(buffer_bytes(&text).data, text.len, words[row_outcome], strlen(words[row_outcome])) != NULL;

    buffer_free(&text);
    return found;
}

enum state_detail state_row_detail(const struct state_row *row, bool changed, const struct state_style *style)
{
    enum row_outcome row_outcome = row_outcome_of(row->result);
    bool clean = row_outcome == ROW_OUTCOME_GOOD && !changed;

    if (clean && style->hides_clean)
        return DETAIL_HIDDEN;
    if (mode_is(style, "filter") && names_row_outcome(style->terse, row_outcome))
        return DETAIL_TERSE;
    if (mode_is(style, "filter"))
        return names_row_outcome(style->excluded, row_outcome) ? DETAIL_HIDDEN : DETAIL_FULL;
    if (mode_is(style, "terse") || (mode_is(style, "mixed") && row_outcome != ROW_OUTCOME_FAILED) ||
        (mode_is(style, "changes") && clean))
        return DETAIL_TERSE;
    return DETAIL_FULL;
}
