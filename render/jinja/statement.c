#include "render/jinja/statement.h"

#include "render/jinja/expression.h"
#include "render/jinja/file_tags.h"
#include "render/jinja/macro_tags.h"

#define STRLIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool parse_statements(struct parser *parser, const char *const *ends, const struct node **body);

static const char *word_of(struct parser *parser, const struct token *token)
{
    return arena_copy(parser->arena, token->text);
}

/* The rest of a tag, and all up to and including one of the words in `ends`, whose first closes the tag. */
static bool parse_body(struct parser *parser, const struct token *opening, const char *const *ends,
                       const struct node **body)
{
    parser_skip(parser, TOKEN_COLON);
    if (!parser_expect(parser, TOKEN_TAG_END) || !parser_descend(parser) ||
        !parse_statements(parser, ends, body))
        return false;
    parser->depth--;
    if (parser_skip(parser, TOKEN_NAME))
        return true;
    parser->token = opening;
    return error_set(parser->err, "this '%s' is never closed with '%s'", word_of(parser, opening), ends[0]);
}

static bool ended_with(const struct parser *parser, const char *word)
{
    return token_is_word(parser->token - 1, word);
}

bool statement_parse_detached(struct parser *parser, const struct token *opening, const char *end,
                              const struct node **body)
{
    bool in_loop = parser->in_loop;

    parser->in_loop = false;

    bool ok = parse_body(parser, opening, STRLIST(end), body);

    parser->in_loop = in_loop;
    return ok;
}

struct node *statement_wrap(struct parser *parser, enum node_kind kind, const struct node *operand)
{
    if (!operand)
        return NULL;

    struct node *node = parser_node(parser, kind);

    node->line = operand->line;
    node->operand = operand;
    return node;
}

struct node *statement_assignment(struct parser *parser, const struct node *target, const struct node *value)
{
    if (!target || !value)
        return NULL;

    struct node *node = parser_node(parser, NODE_SET);

    node->line = target->line;
    node->set.target = target;
    node->set.value = value;
    node->set.exported = true;
    return node;
}

struct node *statement_parse_variable(struct parser *parser)
{
    struct node *node = parser_node(parser, NODE_NAME);

    node->named.name = parser_expect_name(parser);
    return node->named.name ? node : NULL;
}

/* A name, a namespace's attribute, or more of them in brackets. */
static struct node *parse_target(struct parser *parser)
{
    struct node *node;

    if (parser_skip(parser, TOKEN_OPEN_PAREN)) {
        if (!parser_descend(parser))
            return NULL;
        node = expression_parse_tuple(parser, parse_target);
        parser->depth--;
        return node && parser_expect(parser, TOKEN_CLOSE_PAREN) ? node : NULL;
    }
    node = statement_parse_variable(parser);
    if (!node || !parser_skip(parser, TOKEN_DOT))
        return node;

    struct node *attribute = statement_parse_variable(parser);

    if (attribute) {
        attribute->kind = NODE_ATTRIBUTE;
        attribute->named.operand = node;
    }
    return attribute;
}

static struct node *parse_set(struct parser *parser, const struct token *opening)
{
    struct node *target = expression_parse_tuple(parser, parse_target);

    if (!target)
        return NULL;
    if (parser_skip(parser, TOKEN_ASSIGN))
        return statement_assignment(parser, target, expression_parse_tuple(parser, expression_parse));

    struct node *capture = parser_node(parser, NODE_CAPTURE);
    struct node *value =
        parser_skip(parser, TOKEN_PIPE) ? expression_parse_filters(parser, capture) : capture;

    return value && parse_body(parser, opening, STRLIST("endset"), &capture->first)
               ? statement_assignment(parser, target, value)
               : NULL;
}

static struct node *parse_filter(struct parser *parser, const struct token *opening)
{
    struct node *capture = parser_node(parser, NODE_CAPTURE);
    struct node *node = statement_wrap(parser, NODE_WRITE, expression_parse_filters(parser, capture));

    return node && parse_body(parser, opening, STRLIST("endfilter"), &capture->first) ? node : NULL;
}

/* load_yaml, load_json and load_text, each of which has a filter of the same name. */
static struct node *parse_load(struct parser *parser, const struct token *opening)
{
    struct node *capture = parser_node(parser, NODE_CAPTURE);
    struct node *value = expression_filter(parser, capture, word_of(parser, opening));
    struct node *target =
        parser_expect_word(parser, "as") ? expression_parse_tuple(parser, parse_target) : NULL;

    return target && statement_parse_detached(parser, opening, "endload", &capture->first)
               ? statement_assignment(parser, target, value)
               : NULL;
}

/*
 * An elif becomes the sole statement of an else. Within them all, an unknown filter fails only if it is
 * reached.
 */
static struct node *parse_if(struct parser *parser, const struct token *opening)
{
    const struct node *missing = parser->missing;
    struct node *first = parser_node(parser, NODE_IF);
    struct node *node = first;

    for (;;) {
        node->choice.test = expression_parse_tuple(parser, expression_parse_unconditional);
        if (!node->choice.test ||
            !parse_body(parser, opening, STRLIST("endif", "elif", "else"), &node->choice.body))
            return NULL;
        if (!ended_with(parser, "elif"))
            break;

        struct node *further = parser_node(parser, NODE_IF);

        node->choice.otherwise = further;
        node = further;
    }
    if (ended_with(parser, "else") && !parse_body(parser, opening, STRLIST("endif"), &node->choice.otherwise))
        return NULL;
    parser->missing = missing;
    return first;
}

static bool parse_loop_head(struct parser *parser, struct node *node)
{
    node->loop.target = expression_parse_tuple(parser, parse_target);
    if (!node->loop.target || !parser_expect_word(parser, "in"))
        return false;
    node->loop.source = expression_parse_tuple(parser, expression_parse_unconditional);
    if (!node->loop.source)
        return false;
    if (parser_skip_word(parser, "if")) {
        node->loop.test = expression_parse(parser);
        if (!node->loop.test)
            return false;
    }
    node->loop.recursive = parser_skip_word(parser, "recursive");
    return true;
}

static struct node *parse_for(struct parser *parser, const struct token *opening)
{
    struct node *node = parser_node(parser, NODE_FOR);

    if (!parse_loop_head(parser, node))
        return NULL;

    unsigned mentions = parser->mentions;
    bool in_loop = parser->in_loop;

    parser->mentions = 0;
    parser->in_loop = true;
    if (!parse_body(parser, opening, STRLIST("endfor", "else"), &node->loop.body))
        return NULL;
    node->loop.has_variable = node->loop.recursive || parser->mentions & MENTIONS_LOOP;
    parser->mentions |= mentions;
    parser->in_loop = in_loop;
    if (ended_with(parser, "else") && !parse_body(parser, opening, STRLIST("endfor"), &node->loop.otherwise))
        return NULL;
    return node;
}

static struct node *parse_jump(struct parser *parser, const struct token *opening)
{
    if (!parser->in_loop)
        return parser_fail(parser, "'%s' is not inside a loop", word_of(parser, opening));
    return parser_node(parser, token_is_word(opening, "break") ? NODE_BREAK : NODE_CONTINUE);
}

static struct node *parse_do(struct parser *parser, UNUSED const struct token *opening)
{
    return statement_wrap(parser, NODE_DO, expression_parse_tuple(parser, expression_parse));
}

static struct node *parse_print(struct parser *parser, UNUSED const struct token *opening)
{
    return statement_wrap(parser, NODE_PRINT, expression_parse(parser));
}

static struct node *parse_with(struct parser *parser, const struct token *opening)
{
    struct node *node = parser_node(parser, NODE_WITH);
    struct chain assignments = {0};

    while (!parser_at(parser, TOKEN_TAG_END)) {
        if (assignments.first && !parser_expect(parser, TOKEN_COMMA))
            return NULL;

        struct node *target = expression_parse_tuple(parser, parse_target);

        if (!target || !parser_expect(parser, TOKEN_ASSIGN) ||
            !chain_add(&assignments, statement_assignment(parser, target, expression_parse(parser))))
            return NULL;
    }
    node->choice.test = assignments.first;
    return parse_body(parser, opening, STRLIST("endwith"), &node->choice.body) ? node : NULL;
}

static struct node *parse_autoescape(struct parser *parser, const struct token *opening)
{
    struct node *node = parser_node(parser, NODE_AUTOESCAPE);

    node->choice.test = expression_parse(parser);
    return node->choice.test && parse_body(parser, opening, STRLIST("endautoescape"), &node->choice.body)
               ? node
               : NULL;
}

static struct node *parse_profile(struct parser *parser, const struct token *opening)
{
    struct node *node = parser_node(parser, NODE_PROFILE);

    node->choice.test = parser_expect_word(parser, "as") ? expression_parse(parser) : NULL;
    return node->choice.test && parse_body(parser, opening, STRLIST("endprofile"), &node->choice.body) ? node
                                                                                                       : NULL;
}

static const struct {
    const char *word;
    tag_parser *parse;
} tags[] = {
    {"if", parse_if},
    {"set", parse_set},
    {"for", parse_for},
    {"do", parse_do},
    {"from", file_tags_from},
    {"macro", macro_tags_macro},
    {"import", file_tags_import},
    {"import_yaml", file_tags_import},
    {"import_json", file_tags_import},
    {"import_text", file_tags_import},
    {"include", file_tags_include},
    {"load_yaml", parse_load},
    {"load_json", parse_load},
    {"load_text", parse_load},
    {"break", parse_jump},
    {"continue", parse_jump},
    {"filter", parse_filter},
    {"call", macro_tags_call},
    {"with", parse_with},
    {"extends", file_tags_extends},
    {"block", file_tags_block},
    {"print", parse_print},
    {"autoescape", parse_autoescape},
    {"profile", parse_profile},
};

static struct node *parse_tag(struct parser *parser, const char *const *ends)
{
    const struct token *opening = parser->token;

    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (parser_skip_word(parser, tags[i].word)) {
            struct node *node = tags[i].parse(parser, opening);

            return node && parser_expect(parser, TOKEN_TAG_END) ? node : NULL;
        }
    }
    parser_unexpected(parser,
                      ends[0] ? arena_printf(parser->arena, "a known tag or '%s'", ends[0]) : "a known tag");
    return NULL;
}

static struct node *parse_data(struct parser *parser)
{
    struct node *node = parser_node(parser, NODE_DATA);
    struct bytes rest = parser->token++->text;
    struct bytes line;
    struct buffer converted = {0};

    node->data = rest;
    if (bytes_is(parser->syntax->newline_sequence, "\n"))
        return node;
    while (bytes_cut(rest, BYTES("\n"), &line, &rest)) {
        buffer_add(&converted, line);
        buffer_add(&converted, parser->syntax->newline_sequence);
    }
    buffer_add(&converted, line);
    node->data = buffer_finish(&converted, parser->arena);
    return node;
}

static struct node *parse_statement(struct parser *parser, const char *const *ends)
{
    if (parser_at(parser, TOKEN_DATA))
        return parse_data(parser);
    if (parser->token++->kind == TOKEN_TAG_START)
        return parse_tag(parser, ends);

    struct node *node = statement_wrap(parser, NODE_PRINT, expression_parse_tuple(parser, expression_parse));

    return node && parser_expect(parser, TOKEN_PRINT_END) ? node : NULL;
}

static bool reaches_end(struct parser *parser, const char *const *ends)
{
    for (; *ends && parser_at(parser, TOKEN_TAG_START); ends++) {
        if (token_is_word(parser->token + 1, *ends))
            return parser_skip(parser, TOKEN_TAG_START);
    }
    return parser_at(parser, TOKEN_END_OF_FILE);
}

/* Stops at one of the words in `ends`, or at the end of the file. */
static bool parse_statements(struct parser *parser, const char *const *ends, const struct node **body)
{
    struct chain statements = {0};

    while (!reaches_end(parser, ends)) {
        if (!chain_add(&statements, parse_statement(parser, ends)))
            return false;
    }
    *body = statements.first;
    return true;
}

bool statement_parse_template(struct parser *parser)
{
    return parse_statements(parser, STRLIST(NULL), &parser->template->body);
}
