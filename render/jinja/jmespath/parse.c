#include "render/jinja/jmespath/query.h"

#include <ctype.h>

#include "common/format/json.h"

/*
 * How tightly each sign binds. The order is that of Python's jmespath, which Salt uses, and decides how far a
 * projection reaches: in `a.*.b.c` and `a[?x].b[?y]` the last step applies to the whole list.
 */
enum query_precedence {
    PRECEDENCE_NONE,
    PRECEDENCE_PIPE,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_COMPARE,
    PRECEDENCE_FLATTEN,
    PRECEDENCE_STAR,
    PRECEDENCE_FILTER,
    PRECEDENCE_DOT,
    PRECEDENCE_NOT,
    PRECEDENCE_INDEX,
};

struct query_parser {
    struct render *render;
    struct bytes text;
    size_t at;
};

struct query_operator {
    const char *text;
    enum query_precedence precedence;
    struct jmespath_query *(*read)(struct query_parser *reader, const struct query_operator *sign,
                                   const struct jmespath_query *left);
    enum query_kind kind;
    enum operation operation;
};

static struct jmespath_query *read_query(struct query_parser *reader, enum query_precedence outer);
static struct jmespath_query *read_after_dot(struct query_parser *reader, enum query_precedence outer);

static struct jmespath_query *make(const struct query_parser *reader, struct jmespath_query query)
{
    return memcpy(arena_alloc(reader->render->arena, sizeof query), &query, sizeof query);
}

static struct bytes rest(struct query_parser *reader)
{
    while (reader->at < reader->text.len && isspace((unsigned char)reader->text.data[reader->at]))
        reader->at++;
    return bytes_from(reader->text, reader->at);
}

static bool sees(struct query_parser *reader, const char *sign)
{
    return bytes_starts_with(rest(reader), bytes_of(sign));
}

static bool takes(struct query_parser *reader, const char *sign)
{
    bool found = sees(reader, sign);

    reader->at += found ? strlen(sign) : 0;
    return found;
}

static bool missing(struct query_parser *reader, const char *what)
{
    struct bytes left = rest(reader);

    if (!left.len)
        return error_set(reader->render->err, "expected %s at the end of the query", what);
    return error_set(reader->render->err, "expected %s before '%.*s'", what, BYTES_ARGS(left));
}

static bool expect(struct query_parser *reader, const char *sign)
{
    return takes(reader, sign) || missing(reader, arena_printf(reader->render->arena, "'%s'", sign));
}

/* NULL if there is none, which is no failure. */
static struct value *take_number(struct query_parser *reader)
{
    struct bytes left = rest(reader);
    size_t sign = sees(reader, "-");
    size_t end = sign;

    while (end < left.len && isdigit((unsigned char)left.data[end]))
        end++;
    if (end == sign)
        return NULL;
    reader->at += end;
    return value_from_digits(reader->render->arena, bytes_slice(left, 0, end));
}

/* What follows an opening `quote`, up to the closing one. Other escapes are left for JSON. */
static struct value *read_quoted(struct query_parser *reader, char quote)
{
    struct bytes left = bytes_from(reader->text, reader->at);
    struct buffer content = {0};
    size_t end = 0;

    for (; end < left.len && left.data[end] != quote; end++) {
        if (left.data[end] == '\\' && end + 1 < left.len) {
            end++;
            if (left.data[end] != quote || quote == '"')
                buffer_add_char(&content, '\\');
        }
        buffer_add_char(&content, left.data[end]);
    }

    struct value *text = value_from_buffer(reader->render->arena, &content);

    reader->at += end;
    return expect(reader, (const char[]){quote, '\0'}) ? text : NULL;
}

static struct value *unescape(struct query_parser *reader, const struct value *text)
{
    struct arena *arena = reader->render->arena;
    const char *json = arena_printf(arena, "\"%.*s\"", BYTES_ARGS(text->text));

    return json_load(arena, bytes_of(json), json, reader->render->err);
}

/* JSON or, in an older form that is still common, a string without its quotes. */
static struct value *read_backticked(struct query_parser *reader)
{
    rest(reader);

    const struct value *text = read_quoted(reader, '`');
    struct error not_json;
    struct value *data = text ? json_load(reader->render->arena, text->text, "", &not_json) : NULL;

    return text && !data ? unescape(reader, text) : data;
}

static struct value *read_name(struct query_parser *reader)
{
    if (takes(reader, "\"")) {
        const struct value *text = read_quoted(reader, '"');

        return text ? unescape(reader, text) : NULL;
    }

    struct bytes left = rest(reader);
    size_t end = 0;

    while (end < left.len && (isalnum((unsigned char)left.data[end]) || left.data[end] == '_'))
        end++;
    if (!end || isdigit((unsigned char)left.data[0])) {
        missing(reader, "a name");
        return NULL;
    }
    reader->at += end;
    return value_string(reader->render->arena, bytes_slice(left, 0, end));
}

/* One or more queries with commas between, each after a key if `whole` is an object. */
static struct jmespath_query *read_parts(struct query_parser *reader, struct jmespath_query whole,
                                         const char *closer)
{
    const struct jmespath_query **slot = &whole.first;

    do {
        if (whole.kind == QUERY_OBJECT) {
            const struct value *key = read_name(reader);

            if (!key || !expect(reader, ":"))
                return NULL;
            list_append(whole.value, key);
        }

        struct jmespath_query *part = read_query(reader, PRECEDENCE_NONE);

        if (!part)
            return NULL;
        *slot = part;
        slot = &part->next;
    } while (takes(reader, ","));
    return expect(reader, closer) ? make(reader, whole) : NULL;
}

static struct jmespath_query *read_object(struct query_parser *reader)
{
    return read_parts(reader,
                      (struct jmespath_query){QUERY_OBJECT, .value = value_list(reader->render->arena)}, "}");
}

static struct jmespath_query *read_field_or_call(struct query_parser *reader)
{
    bool is_quoted = sees(reader, "\"");
    struct value *name = read_name(reader);

    if (!name)
        return NULL;
    if (is_quoted || !takes(reader, "("))
        return make(reader, (struct jmespath_query){QUERY_FIELD, .value = name});

    struct jmespath_query call = {QUERY_CALL, .value = name};

    return takes(reader, ")") ? make(reader, call) : read_parts(reader, call, ")");
}

/* Reads the steps that apply to each item of `input`. */
static struct jmespath_query *read_projection(struct query_parser *reader, const struct jmespath_query *input,
                                              const struct jmespath_query *condition,
                                              enum query_precedence precedence)
{
    struct jmespath_query each = {QUERY_EACH, .input = input, .first = condition};

    if (takes(reader, "."))
        each.second = read_after_dot(reader, precedence);
    else if (sees(reader, "[") && !sees(reader, "[]"))
        each.second = read_query(reader, precedence);
    else
        each.second = make(reader, (struct jmespath_query){QUERY_CURRENT});
    return each.second ? make(reader, each) : NULL;
}

static struct jmespath_query *read_values(struct query_parser *reader, const struct jmespath_query *left,
                                          enum query_precedence precedence)
{
    return read_projection(reader, make(reader, (struct jmespath_query){QUERY_VALUES, .input = left}), NULL,
                           precedence);
}

static struct jmespath_query *read_after_dot(struct query_parser *reader, enum query_precedence outer)
{
    if (takes(reader, "{"))
        return read_object(reader);
    if (takes(reader, "["))
        return read_parts(reader, (struct jmespath_query){QUERY_LIST}, "]");

    struct bytes left = rest(reader);

    if (left.len && (isalpha((unsigned char)left.data[0]) || bytes_has_any(bytes_slice(left, 0, 1), "_\"*")))
        return read_query(reader, outer);
    missing(reader, "a name");
    return NULL;
}

static struct jmespath_query *read_dot(struct query_parser *reader, const struct query_operator *sign,
                                       const struct jmespath_query *left)
{
    if (takes(reader, "*"))
        return read_values(reader, left, sign->precedence);

    const struct jmespath_query *right = read_after_dot(reader, sign->precedence);

    return right ? make(reader, (struct jmespath_query){QUERY_THEN, .input = left, .second = right}) : NULL;
}

static struct jmespath_query *read_binary(struct query_parser *reader, const struct query_operator *sign,
                                          const struct jmespath_query *left)
{
    struct jmespath_query binary = {sign->kind, sign->operation,
                                    .second = read_query(reader, sign->precedence)};

    if (sign->kind == QUERY_THEN)
        binary.input = left;
    else
        binary.first = left;
    return binary.second ? make(reader, binary) : NULL;
}

static struct jmespath_query *read_flatten(struct query_parser *reader, const struct query_operator *sign,
                                           const struct jmespath_query *left)
{
    const struct jmespath_query *flat = make(reader, (struct jmespath_query){QUERY_FLATTEN, .input = left});

    return read_projection(reader, flat, NULL, sign->precedence);
}

static struct jmespath_query *read_filter(struct query_parser *reader, const struct query_operator *sign,
                                          const struct jmespath_query *left)
{
    const struct jmespath_query *condition = read_query(reader, PRECEDENCE_NONE);

    return condition && expect(reader, "]") ? read_projection(reader, left, condition, sign->precedence)
                                            : NULL;
}

static struct jmespath_query *read_slice(struct query_parser *reader, const struct jmespath_query *left,
                                         const struct value *start)
{
    const struct value *stop = take_number(reader);
    const struct value *step = takes(reader, ":") ? take_number(reader) : NULL;
    struct value *bounds = value_list(reader->render->arena);
    struct jmespath_query *slice =
        make(reader, (struct jmespath_query){QUERY_SLICE, .input = left, .value = bounds});

    list_append(bounds, start ? start : value_null());
    list_append(bounds, stop ? stop : value_null());
    list_append(bounds, step ? step : value_null());
    if (!expect(reader, "]"))
        return NULL;
    /* Under Salt, a slice straight after an index starts no projection. */
    if (left && (left->kind == QUERY_INDEX || left->kind == QUERY_SLICE))
        return slice;
    return read_projection(reader, slice, NULL, PRECEDENCE_STAR);
}

static struct jmespath_query *read_bracket(struct query_parser *reader,
                                           const struct query_operator *sign UNUSED,
                                           const struct jmespath_query *left)
{
    size_t inside = reader->at;

    if (takes(reader, "*") && takes(reader, "]"))
        return read_projection(reader, left, NULL, PRECEDENCE_STAR);
    reader->at = inside;

    struct value *number = take_number(reader);

    if (takes(reader, ":"))
        return read_slice(reader, left, number);
    if (!number && !left)
        return read_parts(reader, (struct jmespath_query){QUERY_LIST}, "]");
    if (number ? expect(reader, "]") : missing(reader, "an index, a slice or '*'"))
        return make(reader, (struct jmespath_query){QUERY_INDEX, .input = left, .value = number});
    return NULL;
}

/* Of two that start alike, the longer comes first. */
static const struct query_operator signs[] = {
    {".", PRECEDENCE_DOT, read_dot},
    {"[]", PRECEDENCE_FLATTEN, read_flatten},
    {"[?", PRECEDENCE_FILTER, read_filter},
    {"[", PRECEDENCE_INDEX, read_bracket},
    {"||", PRECEDENCE_OR, read_binary, QUERY_OR},
    {"|", PRECEDENCE_PIPE, read_binary, QUERY_THEN},
    {"&&", PRECEDENCE_AND, read_binary, QUERY_AND},
    {"==", PRECEDENCE_COMPARE, read_binary, QUERY_COMPARE, OPERATOR_EQUAL},
    {"!=", PRECEDENCE_COMPARE, read_binary, QUERY_COMPARE, OPERATOR_NOT_EQUAL},
    {"<=", PRECEDENCE_COMPARE, read_binary, QUERY_COMPARE, OPERATOR_LESS_OR_EQUAL},
    {"<", PRECEDENCE_COMPARE, read_binary, QUERY_COMPARE, OPERATOR_LESS},
    {">=", PRECEDENCE_COMPARE, read_binary, QUERY_COMPARE, OPERATOR_GREATER_OR_EQUAL},
    {">", PRECEDENCE_COMPARE, read_binary, QUERY_COMPARE, OPERATOR_GREATER},
    {0},
};

/* The next sign, if it binds tighter than `outer`. */
static const struct query_operator *take_sign(struct query_parser *reader, enum query_precedence outer)
{
    for (const struct query_operator *sign = signs; sign->text; sign++) {
        if (sees(reader, sign->text))
            return sign->precedence > outer && takes(reader, sign->text) ? sign : NULL;
    }
    return NULL;
}

static struct jmespath_query *make_literal(const struct query_parser *reader, struct value *value)
{
    return value ? make(reader, (struct jmespath_query){QUERY_LITERAL, .value = value}) : NULL;
}

static struct jmespath_query *read_unary(struct query_parser *reader, enum query_kind kind,
                                         enum query_precedence precedence)
{
    const struct jmespath_query *operand = read_query(reader, precedence);

    return operand ? make(reader, (struct jmespath_query){kind, .first = operand}) : NULL;
}

static struct jmespath_query *read_operand(struct query_parser *reader)
{
    const struct query_operator *bracket = sees(reader, "[") ? take_sign(reader, PRECEDENCE_NONE) : NULL;

    if (bracket)
        return bracket->read(reader, bracket, NULL);
    if (takes(reader, "@"))
        return make(reader, (struct jmespath_query){QUERY_CURRENT});
    if (takes(reader, "*"))
        return read_values(reader, NULL, PRECEDENCE_STAR);
    if (takes(reader, "{"))
        return read_object(reader);
    if (takes(reader, "'"))
        return make_literal(reader, read_quoted(reader, '\''));
    if (takes(reader, "`"))
        return make_literal(reader, read_backticked(reader));
    if (takes(reader, "!"))
        return read_unary(reader, QUERY_NOT, PRECEDENCE_NOT);
    if (takes(reader, "&"))
        return read_unary(reader, QUERY_REFERENCE, PRECEDENCE_NONE);
    if (!takes(reader, "("))
        return read_field_or_call(reader);

    struct jmespath_query *inner = read_query(reader, PRECEDENCE_NONE);

    return inner && expect(reader, ")") ? inner : NULL;
}

static struct jmespath_query *read_query(struct query_parser *reader, enum query_precedence outer)
{
    if (!render_enter(reader->render))
        return NULL;

    struct jmespath_query *query = read_operand(reader);
    const struct query_operator *sign;

    while (query && (sign = take_sign(reader, outer)))
        query = render_step(reader->render) ? sign->read(reader, sign, query) : NULL;
    render_leave();
    return query;
}

struct jmespath_query *query_parse(struct render *render, struct bytes text)
{
    struct query_parser reader = {render, text};
    struct jmespath_query *query = read_query(&reader, PRECEDENCE_NONE);

    return query && (!rest(&reader).len || missing(&reader, "an operator")) ? query : NULL;
}
