#include "render/jinja/expression.h"

#include "render/jinja/builtin.h"

/* From the loosest binding to the tightest. */
enum precedence {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_TILDE,
    BINDS_PRODUCT,
    BINDS_POWER,
};

static const struct infix {
    enum token_kind token;
    enum precedence precedence;
    enum node_kind kind;
    enum operation operation;
    const char *words[2];
} infixes[] = {
    {TOKEN_NAME, BINDS_OR, NODE_OR, .words = {"or"}},
    {TOKEN_NAME, BINDS_AND, NODE_AND, .words = {"and"}},
    {TOKEN_NAME, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_IN, {"in"}},
    {TOKEN_NAME, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_NOT_IN, {"not", "in"}},
    {TOKEN_EQUAL, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_EQUAL},
    {TOKEN_NOT_EQUAL, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_NOT_EQUAL},
    {TOKEN_LESS, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_LESS},
    {TOKEN_LESS_OR_EQUAL, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_LESS_OR_EQUAL},
    {TOKEN_GREATER, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_GREATER},
    {TOKEN_GREATER_OR_EQUAL, BINDS_COMPARISON, NODE_COMPARISON, OPERATOR_GREATER_OR_EQUAL},
    {TOKEN_PLUS, BINDS_SUM, NODE_BINARY, OPERATOR_ADD},
    {TOKEN_MINUS, BINDS_SUM, NODE_BINARY, OPERATOR_SUBTRACT},
    {TOKEN_TILDE, BINDS_TILDE, NODE_BINARY, OPERATOR_JOIN},
    {TOKEN_STAR, BINDS_PRODUCT, NODE_BINARY, OPERATOR_MULTIPLY},
    {TOKEN_SLASH, BINDS_PRODUCT, NODE_BINARY, OPERATOR_DIVIDE},
    {TOKEN_TWO_SLASHES, BINDS_PRODUCT, NODE_BINARY, OPERATOR_FLOOR_DIVIDE},
    {TOKEN_PERCENT, BINDS_PRODUCT, NODE_BINARY, OPERATOR_MODULO},
    {TOKEN_TWO_STARS, BINDS_POWER, NODE_BINARY, OPERATOR_POWER},
};

static struct node *parse_binary(struct parser *parser, enum precedence loosest);

static unsigned mention(const struct token *token)
{
    return token_is_word(token, "loop")      ? MENTIONS_LOOP
           : token_is_word(token, "caller")  ? MENTIONS_CALLER
           : token_is_word(token, "varargs") ? MENTIONS_VARARGS
           : token_is_word(token, "kwargs")  ? MENTIONS_KWARGS
                                             : 0;
}

static struct node *parse_name(struct parser *parser)
{
    if (parser_skip_word(parser, "true") || parser_skip_word(parser, "True"))
        return parser_constant(parser, value_bool(true));
    if (parser_skip_word(parser, "false") || parser_skip_word(parser, "False"))
        return parser_constant(parser, value_bool(false));
    if (parser_skip_word(parser, "none") || parser_skip_word(parser, "None"))
        return parser_constant(parser, value_null());

    struct node *node = parser_node(parser, NODE_NAME);

    parser->mentions |= mention(parser->token);
    node->named.name = parser_expect_name(parser);
    return node;
}

/* Strings side by side are one. */
static struct node *parse_strings(struct parser *parser)
{
    struct node *node = parser_constant(parser, parser->token->value);
    struct buffer joined = {0};

    if (parser->token[1].kind != TOKEN_STRING) {
        parser->token++;
        return node;
    }
    for (; parser_at(parser, TOKEN_STRING); parser->token++)
        buffer_add(&joined, parser->token->value->text);
    node->constant = value_from_buffer(parser->arena, &joined);
    return node;
}

static struct node *parse_collection(struct parser *parser, enum node_kind kind, enum token_kind closing)
{
    struct node *node = parser_node(parser, kind);
    struct chain items = {0};

    parser->token++;
    while (!parser_at(parser, closing)) {
        if (!chain_add(&items, expression_parse(parser)))
            return NULL;
        if (kind == NODE_DICT &&
            !(parser_expect(parser, TOKEN_COLON) && chain_add(&items, expression_parse(parser))))
            return NULL;
        if (!parser_skip(parser, TOKEN_COMMA))
            break;
    }
    node->first = items.first;
    return parser_expect(parser, closing) ? node : NULL;
}

static struct node *parse_bracketed(struct parser *parser)
{
    parser->token++;

    struct node *node = parser_at(parser, TOKEN_CLOSE_PAREN)
                            ? parser_node(parser, NODE_TUPLE)
                            : expression_parse_tuple(parser, expression_parse);

    return node && parser_expect(parser, TOKEN_CLOSE_PAREN) ? node : NULL;
}

static struct node *parse_primary(struct parser *parser)
{
    switch (parser->token->kind) {
    case TOKEN_NAME:
        return parse_name(parser);
    case TOKEN_STRING:
        return parse_strings(parser);
    case TOKEN_NUMBER:
        return parser_constant(parser, parser->token++->value);
    case TOKEN_OPEN_PAREN:
        return parse_bracketed(parser);
    case TOKEN_OPEN_BRACKET:
        return parse_collection(parser, NODE_LIST, TOKEN_CLOSE_BRACKET);
    case TOKEN_OPEN_BRACE:
        return parse_collection(parser, NODE_DICT, TOKEN_CLOSE_BRACE);
    default:
        parser_unexpected(parser, "a value");
        return NULL;
    }
}

static struct node *parse_argument(struct parser *parser, const struct node *previous)
{
    struct node *node;

    if (parser_at(parser, TOKEN_NAME) && parser->token[1].kind == TOKEN_ASSIGN) {
        node = parser_node(parser, NODE_KEYWORD);
        node->named.name = parser_expect_name(parser);
        parser->token++;
        node->named.operand = expression_parse(parser);
        return node->named.operand ? node : NULL;
    }
    if (parser_at(parser, TOKEN_STAR) || parser_at(parser, TOKEN_TWO_STARS)) {
        node = parser_node(parser, parser_at(parser, TOKEN_STAR) ? NODE_SPREAD : NODE_SPREAD_KEYWORDS);
        parser->token++;
        node->operand = expression_parse(parser);
        return node->operand ? node : NULL;
    }
    if (previous && (previous->kind == NODE_KEYWORD || previous->kind == NODE_SPREAD_KEYWORDS))
        return parser_fail(parser, "a positional argument follows a keyword argument");
    return expression_parse(parser);
}

/* The bracketed arguments of `call`, if it has any. */
static struct node *parse_arguments(struct parser *parser, struct node *call)
{
    struct chain arguments = {0};

    if (!parser_skip(parser, TOKEN_OPEN_PAREN))
        return call;
    while (!parser_at(parser, TOKEN_CLOSE_PAREN)) {
        if (!chain_add(&arguments, parse_argument(parser, arguments.last)))
            return NULL;
        if (!parser_skip(parser, TOKEN_COMMA))
            break;
    }
    call->call.arguments = arguments.first;
    return parser_expect(parser, TOKEN_CLOSE_PAREN) ? call : NULL;
}

static struct node *parse_call(struct parser *parser, struct node *subject)
{
    struct node *node = parser_node(parser, NODE_CALL);

    node->call.subject = subject;
    return parse_arguments(parser, node);
}

static struct node *item_of(struct parser *parser, const struct node *subject, const struct node *key)
{
    struct node *node = parser_node(parser, NODE_ITEM);

    node->binary.left = subject;
    node->binary.right = key;
    return node;
}

static struct node *parse_attribute(struct parser *parser, struct node *subject)
{
    if (parser_at(parser, TOKEN_NUMBER))
        return item_of(parser, subject, parse_primary(parser));

    struct node *node = parser_node(parser, NODE_ATTRIBUTE);

    node->named.operand = subject;
    node->named.name = parser_expect_name(parser);
    return node->named.name ? node : NULL;
}

static struct node *parse_subscript(struct parser *parser, struct node *subject)
{
    const struct node *bounds[3] = {0};
    size_t count = 0;

    do {
        bool left_out = parser_at(parser, TOKEN_COLON) || (count && parser_at(parser, TOKEN_CLOSE_BRACKET));

        bounds[count] = left_out ? NULL : expression_parse_tuple(parser, expression_parse);
        if (!left_out && !bounds[count])
            return NULL;
    } while (++count < COUNT_OF(bounds) && parser_skip(parser, TOKEN_COLON));

    struct node *node = count == 1 ? item_of(parser, subject, bounds[0]) : parser_node(parser, NODE_SLICE);

    if (count > 1) {
        node->slice.subject = subject;
        memcpy(node->slice.bounds, bounds, sizeof bounds);
    }
    return parser_expect(parser, TOKEN_CLOSE_BRACKET) ? node : NULL;
}

static struct node *parse_postfixes(struct parser *parser, struct node *node)
{
    while (node) {
        if (parser_skip(parser, TOKEN_DOT))
            node = parse_attribute(parser, node);
        else if (parser_skip(parser, TOKEN_OPEN_BRACKET))
            node = parse_subscript(parser, node);
        else if (parser_at(parser, TOKEN_OPEN_PAREN))
            node = parse_call(parser, node);
        else
            break;
    }
    return node;
}

struct node *expression_filter(struct parser *parser, struct node *subject, const char *name)
{
    struct node *node = parser_node(parser, NODE_FILTER);

    node->call.subject = subject;
    node->call.builtin = builtin_find(BUILTIN_FILTER, bytes_of(name));
    return node;
}

static struct node *parse_builtin(struct parser *parser, struct node *subject, enum builtin_group group)
{
    struct node *node = parser_node(parser, NODE_FILTER);
    struct bytes name = parser->token->text;
    const char *noun = group == BUILTIN_TEST ? "test" : "filter";

    if (!parser_expect_name(parser))
        return NULL;
    node->call.subject = subject;
    node->call.builtin = builtin_find(group, name);
    if (!node->call.builtin) {
        node->call.missing = arena_printf(parser->arena, "no %s named '%.*s'", noun, BYTES_ARGS(name));
        parser->missing = parser->missing ? parser->missing : node;
    }
    if (parser->all_missing && !node->call.builtin) {
        struct value *use = value_map(parser->arena);

        map_set_int(use, "line", node->line);
        map_set(use, "what", value_printf(parser->arena, "the %s %.*s", noun, BYTES_ARGS(name)));
        list_append(parser->all_missing, use);
    }
    return parse_arguments(parser, node);
}

struct node *expression_parse_filters(struct parser *parser, struct node *subject)
{
    do
        subject = parse_builtin(parser, subject, BUILTIN_FILTER);
    while (subject && parser_skip(parser, TOKEN_PIPE));
    return subject;
}

static struct node *negate(struct parser *parser, const struct node *operand)
{
    struct node *node = parser_node(parser, NODE_NOT);

    node->operand = operand;
    return operand ? node : NULL;
}

/* A test's one argument needs no brackets: `is divisibleby 3`. */
static bool at_bare_argument(const struct parser *parser)
{
    const struct token *token = parser->token;

    if (token->kind == TOKEN_NAME)
        return !token_is_word(token, "else") && !token_is_word(token, "or") && !token_is_word(token, "and");
    return token->kind == TOKEN_STRING || token->kind == TOKEN_NUMBER || token->kind == TOKEN_OPEN_BRACKET ||
           token->kind == TOKEN_OPEN_BRACE;
}

static struct node *parse_test(struct parser *parser, struct node *subject)
{
    bool negated = parser_skip_word(parser, "not");
    struct node *node = parse_builtin(parser, subject, BUILTIN_TEST);

    if (node && parser->token[-1].kind == TOKEN_NAME && at_bare_argument(parser)) {
        node->call.arguments = parse_postfixes(parser, parse_primary(parser));
        if (!node->call.arguments)
            return NULL;
    }
    return negated ? negate(parser, node) : node;
}

static struct node *parse_signed(struct parser *parser)
{
    if (!parser_at(parser, TOKEN_MINUS) && !parser_at(parser, TOKEN_PLUS))
        return parse_postfixes(parser, parse_primary(parser));
    if (!parser_descend(parser))
        return NULL;

    struct node *node = parser_node(parser, NODE_SIGN);

    node->binary.operation = parser->token++->kind == TOKEN_MINUS ? OPERATOR_SUBTRACT : OPERATOR_ADD;
    node->binary.right = parse_signed(parser);
    parser->depth--;
    return node->binary.right ? node : NULL;
}

static struct node *parse_operand(struct parser *parser)
{
    struct node *node = parse_signed(parser);

    while (node) {
        if (parser_skip(parser, TOKEN_PIPE))
            node = expression_parse_filters(parser, node);
        else if (parser_skip_word(parser, "is"))
            node = parse_test(parser, node);
        else if (parser_at(parser, TOKEN_OPEN_PAREN))
            node = parse_call(parser, node);
        else
            break;
    }
    return node;
}

static const struct infix *take_infix(struct parser *parser, enum precedence loosest)
{
    for (const struct infix *infix = infixes; infix < infixes + COUNT_OF(infixes); infix++) {
        if (!parser_at(parser, infix->token) || infix->precedence < loosest)
            continue;
        if (infix->words[1]   ? parser_skip_words(parser, infix->words[0], infix->words[1])
            : infix->words[0] ? parser_skip_word(parser, infix->words[0])
                              : parser_skip(parser, infix->token))
            return infix;
    }
    return NULL;
}

/* Every operator groups to the left, even **. */
static struct node *parse_infixes(struct parser *parser, struct node *left, enum precedence loosest)
{
    const struct infix *infix;
    bool after_comparison = false;

    while (left && (infix = take_infix(parser, loosest))) {
        struct node *node = parser_node(parser, infix->kind);

        node->binary.operation = infix->operation;
        node->binary.chained = after_comparison;
        node->binary.left = left;
        node->binary.right = parse_binary(parser, infix->precedence + 1);
        after_comparison = infix->kind == NODE_COMPARISON;
        left = node->binary.right ? node : NULL;
    }
    return left;
}

static struct node *parse_binary(struct parser *parser, enum precedence loosest)
{
    if (!parser_descend(parser))
        return NULL;

    bool negated = loosest <= BINDS_NOT && parser_skip_word(parser, "not");
    struct node *left = negated ? negate(parser, parse_binary(parser, BINDS_NOT)) : parse_operand(parser);

    left = parse_infixes(parser, left, loosest);
    parser->depth--;
    return left;
}

struct node *expression_parse_unconditional(struct parser *parser)
{
    return parse_binary(parser, BINDS_OR);
}

static struct node *parse_choice(struct parser *parser, const struct node *chosen)
{
    struct node *node = parser_node(parser, NODE_CHOICE);

    node->choice.body = chosen;
    node->choice.test = expression_parse_unconditional(parser);
    if (!node->choice.test)
        return NULL;
    if (!parser_skip_word(parser, "else"))
        return node;
    if (!parser_descend(parser))
        return NULL;
    node->choice.otherwise = expression_parse(parser);
    parser->depth--;
    return node->choice.otherwise ? node : NULL;
}

struct node *expression_parse(struct parser *parser)
{
    const struct node *missing = parser->missing;
    struct node *node = expression_parse_unconditional(parser);

    while (node && parser_skip_word(parser, "if")) {
        node = parse_choice(parser, node);
        parser->missing = missing;
    }
    return node;
}

static bool at_tuple_end(const struct parser *parser)
{
    return parser_at(parser, TOKEN_TAG_END) || parser_at(parser, TOKEN_PRINT_END) ||
           parser_at(parser, TOKEN_CLOSE_PAREN) || token_is_word(parser->token, "in");
}

struct node *expression_parse_tuple(struct parser *parser, expression_parser *item)
{
    struct node *first = item(parser);

    if (!first || !parser_at(parser, TOKEN_COMMA))
        return first;

    struct node *tuple = parser_node(parser, NODE_TUPLE);
    struct chain items = {first, first};

    while (parser_skip(parser, TOKEN_COMMA) && !at_tuple_end(parser)) {
        if (!chain_add(&items, item(parser)))
            return NULL;
    }
    tuple->first = first;
    return tuple;
}
