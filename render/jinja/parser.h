/*
 * The state and helpers of the statement and expression parsers. A NULL or false result means a syntax
 * error.
 */
#pragma once

#include "render/jinja/lexer.h"
#include "render/jinja/tree.h"

enum {
    PARSER_MAX_DEPTH = 200,
};

struct parser {
    struct arena *arena;
    const struct syntax *syntax;
    struct error *err;
    struct template *template;
    const struct token *token; /* the next one; after a failure, the one at fault */
    unsigned depth;
    unsigned mentions;
    bool in_loop;
    const struct node *missing; /* the first unknown filter or test that no condition guards */
    struct value *all_missing;  /* as jinja_missing lists them; or NULL */
};

/* Nodes linked by `next`, as they are parsed. Start it as `= {0}`. */
struct chain {
    const struct node *first;
    struct node *last;
};

/* Takes NULL, and is then false, so that a parser's result needs no check of its own. */
bool chain_add(struct chain *chain, struct node *node);

#define parser_fail(parser, ...) (error_format((parser)->err, __VA_ARGS__), NULL)

NEVER_NULL struct node *parser_node(struct parser *parser, enum node_kind kind);
NEVER_NULL struct node *parser_constant(struct parser *parser, struct value *constant);

static inline bool parser_at(const struct parser *parser, enum token_kind kind)
{
    return parser->token->kind == kind;
}

static inline bool token_is_word(const struct token *token, const char *word)
{
    return token->kind == TOKEN_NAME && token->text.data[0] == word[0] && bytes_is(token->text, word);
}

/* Each passes over the token or words if they come next. */
bool parser_skip(struct parser *parser, enum token_kind kind);
bool parser_skip_word(struct parser *parser, const char *word);
bool parser_skip_words(struct parser *parser, const char *first, const char *second);

/* Each fails unless that comes next. */
bool parser_expect(struct parser *parser, enum token_kind kind);
bool parser_expect_word(struct parser *parser, const char *word);
struct value *parser_expect_name(struct parser *parser);

/* Fails with "expected WANTED, but found" the next token. */
void parser_unexpected(struct parser *parser, const char *wanted);
/* The caller lowers `depth` again. */
bool parser_descend(struct parser *parser);
