#include "render/jinja/jmespath/query.h"

#include <math.h>
#include <stdlib.h>

#include "common/format/json.h"
#include "render/jinja/builtins/tables.h"
#include "render/jinja/copy_on_write.h"
#include "render/jinja/member.h"
#include "render/jinja/number.h"
#include "render/jinja/text.h"

/* What an argument may be. */
enum argument_shape {
    NUMBER = 1 << 0,
    STRING = 1 << 1,
    ARRAY = 1 << 2,
    OBJECT = 1 << 3,
    NUMBERS = 1 << 4,
    STRINGS = 1 << 5,
    OTHER = 1 << 6,
    REFERENCE = 1 << 7,
    REPEATED = 1 << 8, /* it may be given more than once */
    ANY = REFERENCE - 1,
    SORTABLE = NUMBERS | STRINGS,
};

struct invocation {
    struct render *render;
    int variant;
    struct value *arguments;                /* all but the reference */
    struct value *subject;                  /* the first of them */
    const struct jmespath_query *reference; /* or NULL */
};

struct query_function {
    const char *name;
    struct value *(*run)(const struct invocation *call);
    const char *usage;
    unsigned shapes[2];
    int variant;
};

static unsigned shape_of(const struct value *value)
{
    if (value->type == VALUE_LIST) {
        unsigned shape = ARRAY | NUMBERS | STRINGS;

        for (size_t i = 0; i < value->count; i++) {
            shape &= ARRAY | (query_is_number(value->items[i]) ? NUMBERS : 0) |
                     (value->items[i]->type == VALUE_TEXT ? STRINGS : 0);
        }
        return shape;
    }
    if (query_is_number(value))
        return NUMBER;
    if (value->type == VALUE_TEXT)
        return STRING;
    return value->type == VALUE_MAP ? OBJECT : OTHER;
}

static struct value *absolute(const struct invocation *call)
{
    return operator_abs(call->render, call->subject);
}

/* The variant is the direction. */
static struct value *whole_number(const struct invocation *call)
{
    struct arena *arena = call->render->arena;

    if (call->subject->type != VALUE_FLOAT)
        return call->subject;

    double rounded = call->variant > 0 ? ceil(call->subject->real) : floor(call->subject->real);
    struct value *whole = number_truncate(arena, value_float(arena, rounded));

    return whole ? whole : render_fail(call->render, "the number is not finite");
}

static struct value *sum(const struct invocation *call)
{
    struct value *total = value_int(call->render->arena, 0);

    for (size_t i = 0; total && i < call->subject->count; i++)
        total = number_apply(call->render, OPERATOR_ADD, total, call->subject->items[i]);
    return total;
}

static struct value *average(const struct invocation *call)
{
    const struct value *count = value_int(call->render->arena, call->subject->count);
    const struct value *total = sum(call);

    if (!call->subject->count)
        return value_null();
    return total ? number_apply(call->render, OPERATOR_DIVIDE, total, count) : NULL;
}

static struct value *contains(const struct invocation *call)
{
    bool found;

    if (!operator_compare(call->render, OPERATOR_IN, call->arguments->items[1], call->subject, &found))
        return NULL;
    return value_bool(found);
}

static struct value *starts_with(const struct invocation *call)
{
    return value_bool(bytes_starts_with(call->subject->text, call->arguments->items[1]->text));
}

static struct value *ends_with(const struct invocation *call)
{
    return value_bool(bytes_ends_with(call->subject->text, call->arguments->items[1]->text));
}

static struct value *join(const struct invocation *call)
{
    return lists_join(call->render, call->arguments->items[1], call->subject->text);
}

static struct value *length(const struct invocation *call)
{
    size_t count = call->subject->type == VALUE_TEXT ? text_length(call->subject) : call->subject->count;

    return value_int(call->render->arena, (int64_t)count);
}

static struct value *reverse(const struct invocation *call)
{
    struct value *const backwards[] = {value_null(), value_null(), value_int(call->render->arena, -1)};

    return member_slice(call->render, call->subject, backwards);
}

static struct value *keys(const struct invocation *call)
{
    return map_keys(call->render->arena, call->subject);
}

static struct value *values(const struct invocation *call)
{
    return map_values(call->render->arena, call->subject);
}

static struct value *merge(const struct invocation *call)
{
    struct value *merged = value_map(call->render->arena);

    for (size_t i = 0; i < call->arguments->count; i++)
        map_update(merged, call->arguments->items[i]);
    return merged;
}

static struct value *not_null(const struct invocation *call)
{
    for (size_t i = 0; i < call->arguments->count; i++) {
        if (call->arguments->items[i]->type != VALUE_NULL)
            return call->arguments->items[i];
    }
    return value_null();
}

static struct value *map_over(const struct invocation *call)
{
    struct value *results = value_list(call->render->arena);

    for (size_t i = 0; i < call->subject->count; i++) {
        const struct value *result = query_run(call->render, call->reference, call->subject->items[i]);

        if (!result)
            return NULL;
        list_append(results, result);
    }
    return results;
}

/* What each item is ordered by. */
static const struct value *sort_keys(const struct invocation *call)
{
    const struct value *list = call->reference ? map_over(call) : call->subject;

    if (list && !(shape_of(list) & SORTABLE))
        return render_fail(call->render, "the keys to order by must be all numbers or all strings");
    return list;
}

/* The variant is the direction. Of equal items, the first wins. */
static struct value *extreme(const struct invocation *call)
{
    const struct value *ranks = sort_keys(call);
    size_t best = 0;

    if (!ranks)
        return NULL;
    for (size_t i = 1; i < ranks->count; i++) {
        if (value_compare(ranks->items[i], ranks->items[best]) * call->variant > 0)
            best = i;
    }
    return ranks->count ? call->subject->items[best] : value_null();
}

static int order_positions(const void *left, const void *right, void *context)
{
    struct value *const *ranks = context;
    size_t first = *(const size_t *)left;
    size_t second = *(const size_t *)right;
    int order = value_compare(ranks[first], ranks[second]);

    return order ? order : (first > second) - (first < second);
}

static struct value *sort(const struct invocation *call)
{
    const struct value *ranks = sort_keys(call);

    if (!ranks)
        return NULL;

    size_t *positions = arena_array(call->render->arena, ranks->count, sizeof *positions);
    struct value *sorted = value_list(call->render->arena);

    for (size_t i = 0; i < ranks->count; i++)
        positions[i] = i;
    qsort_r(positions, ranks->count, sizeof *positions, order_positions, ranks->items);
    for (size_t i = 0; i < ranks->count; i++)
        list_append(sorted, call->subject->items[positions[i]]);
    return sorted;
}

static struct value *to_array(const struct invocation *call)
{
    return call->subject->type == VALUE_LIST ? call->subject : call->arguments;
}

static struct value *to_number(const struct invocation *call)
{
    struct value *number = query_is_number(call->subject) ? call->subject : NULL;

    if (value_is_string(call->subject))
        number = number_parse(call->render->arena, call->subject->text);
    return number ? number : value_null();
}

static struct value *to_string(const struct invocation *call)
{
    static const struct json_style tight = {
        .ensure_ascii = true, .item_separator = ",", .key_separator = ":"};
    struct buffer json = {0};

    if (call->subject->type == VALUE_TEXT)
        return call->subject;

    bool ok = copy_on_write_pass_data(call->render, call->subject) &&
              json_write(&json, call->subject, &tight, call->render->err);
    struct value *text = value_from_buffer(call->render->arena, &json);

    return ok ? text : NULL;
}

static struct value *type(const struct invocation *call)
{
    static const char *const names[] = {
        [VALUE_NULL] = "null",      [VALUE_BOOL] = "boolean", [VALUE_INT] = "number",
        [VALUE_BIG_INT] = "number", [VALUE_FLOAT] = "number", [VALUE_TEXT] = "string",
        [VALUE_BYTES] = "string",   [VALUE_LIST] = "array",   [VALUE_MAP] = "object",
    };

    return value_text(call->render->arena, names[call->subject->type]);
}

static const struct query_function functions[] = {
    {"abs", absolute, "a number", {NUMBER}},
    {"avg", average, "an array of numbers", {NUMBERS}},
    {"ceil", whole_number, "a number", {NUMBER}, 1},
    {"contains", contains, "an array or a string, and a value", {ARRAY | STRING, ANY}},
    {"ends_with", ends_with, "two strings", {STRING, STRING}},
    {"floor", whole_number, "a number", {NUMBER}, -1},
    {"join", join, "a string and an array of strings", {STRING, STRINGS}},
    {"keys", keys, "an object", {OBJECT}},
    {"length", length, "a string, an array or an object", {STRING | ARRAY | OBJECT}},
    {"map", map_over, "a &query and an array", {REFERENCE, ARRAY}},
    {"max", extreme, "an array of numbers or of strings", {SORTABLE}, 1},
    {"max_by", extreme, "an array and a &query", {ARRAY, REFERENCE}, 1},
    {"merge", merge, "objects", {OBJECT | REPEATED}},
    {"min", extreme, "an array of numbers or of strings", {SORTABLE}, -1},
    {"min_by", extreme, "an array and a &query", {ARRAY, REFERENCE}, -1},
    {"not_null", not_null, "values", {ANY | REPEATED}},
    {"reverse", reverse, "an array or a string", {ARRAY | STRING}},
    {"sort", sort, "an array of numbers or of strings", {SORTABLE}},
    {"sort_by", sort, "an array and a &query", {ARRAY, REFERENCE}},
    {"starts_with", starts_with, "two strings", {STRING, STRING}},
    {"sum", sum, "an array of numbers", {NUMBERS}},
    {"to_array", to_array, "a value", {ANY}},
    {"to_number", to_number, "a value", {ANY}},
    {"to_string", to_string, "a value", {ANY}},
    {"type", type, "a value", {ANY}},
    {"values", values, "an object", {OBJECT}},
    {0},
};

/* Nothing, for an argument too many. */
static unsigned shape_wanted(const struct query_function *function, size_t position)
{
    if (function->shapes[0] & REPEATED)
        return function->shapes[0];
    return position < COUNT_OF(function->shapes) ? function->shapes[position] : 0;
}

static bool bind_arguments(const struct query_function *function, const struct jmespath_query *argument,
                           struct value *current, struct invocation *call)
{
    size_t count = 0;
    bool suits = true;

    for (; suits && argument; argument = argument->next) {
        unsigned shape = REFERENCE;

        if (argument->kind == QUERY_REFERENCE) {
            call->reference = argument->first;
        } else {
            const struct value *value = query_run(call->render, argument, current);

            if (!value)
                return false;
            list_append(call->arguments, value);
            shape = shape_of(value);
        }
        suits = shape & shape_wanted(function, count++);
    }
    if (!suits || count < (function->shapes[1] ? 2 : 1))
        return error_set(call->render->err, "%s() takes %s", function->name, function->usage);
    call->subject = call->arguments->items[0];
    return true;
}

struct value *query_call(struct render *render, const struct jmespath_query *call, struct value *current)
{
    const struct query_function *function = functions;

    while (function->name && !value_is_text(call->value, function->name))
        function++;
    if (!function->name)
        return render_fail(render, "there is no function %s()", call->value->text.data);

    struct invocation invocation = {render, function->variant, value_list(render->arena)};

    return bind_arguments(function, call->first, current, &invocation) ? function->run(&invocation) : NULL;
}
