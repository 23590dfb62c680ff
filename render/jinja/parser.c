#include "render/jinja/parser.h"

bool chain_add(struct chain *chain, struct node *node)
{
    if (!node)
        return false;
    if (chain->last)
        chain->last->next = node;
    else
        chain->first = node;
    chain->last = node;
    return true;
}

struct node *parser_node(struct parser *parser, enum node_kind kind)
{
    struct node *node = arena_alloc(parser->arena, sizeof *node);

    node->kind = kind;
    node->line = parser->token->line;
    node->template = parser->template;
    return node;
}

struct node *parser_constant(struct parser *parser, struct value *constant)
{
    struct node *node = parser_node(parser, NODE_CONSTANT);

    node->constant = constant;
    return node;
}

bool parser_skip(struct parser *parser, enum token_kind kind)
{
    if (!parser_at(parser, kind))
        return false;
    parser->token++;
    return true;
}

bool parser_skip_word(struct parser *parser, const char *word)
{
    return token_is_word(parser->token, word) && parser_skip(parser, TOKEN_NAME);
}

bool parser_skip_words(struct parser *parser, const char *first, const char *second)
{
    if (!token_is_word(parser->token, first) || !token_is_word(parser->token + 1, second))
        return false;
    parser->token += 2;
    return true;
}

static const char *describe(struct parser *parser, enum token_kind kind, struct bytes text)
{
    if (kind == TOKEN_TAG_END)
        return "the end of the tag";
    if (kind == TOKEN_PRINT_END)
        return "the end of the expression";
    return arena_printf(parser->arena, "'%.*s'", BYTES_ARGS(text));
}

void parser_unexpected(struct parser *parser, const char *wanted)
{
    const char *found = describe(parser, parser->token->kind, parser->token->text);

    error_format(parser->err, "expected %s, but found %s", wanted, found);
}

bool parser_expect(struct parser *parser, enum token_kind kind)
{
    if (parser_skip(parser, kind))
        return true;
    parser_unexpected(parser, describe(parser, kind, bytes_of(lexer_spelling(kind))));
    return false;
}

bool parser_expect_word(struct parser *parser, const char *word)
{
    if (parser_skip_word(parser, word))
        return true;
    parser_unexpected(parser, describe(parser, TOKEN_NAME, bytes_of(word)));
    return false;
}

struct value *parser_expect_name(struct parser *parser)
{
    struct bytes name = parser->token->text;

    if (parser_skip(parser, TOKEN_NAME))
        return value_string(parser->arena, name);
    parser_unexpected(parser, "a name");
    return NULL;
}

bool parser_descend(struct parser *parser)
{
    if (parser->depth == PARSER_MAX_DEPTH)
        return error_set(parser->err, "tags and brackets are nested more than %d deep", PARSER_MAX_DEPTH);
    parser->depth++;
    return true;
}
