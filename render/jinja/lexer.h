/* Cutting a template into tokens. Comments, raw blocks and white space control end here. */
#pragma once

#include "render/jinja/syntax.h"

enum token_kind {
    TOKEN_END_OF_FILE,
    TOKEN_DATA,
    TOKEN_PRINT_START,
    TOKEN_PRINT_END,
    TOKEN_TAG_START,
    TOKEN_TAG_END,
    TOKEN_NAME,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_PLUS,
    TOKEN_MINUS,
    TOKEN_STAR,
    TOKEN_SLASH,
    TOKEN_TWO_STARS,
    TOKEN_TWO_SLASHES,
    TOKEN_PERCENT,
    TOKEN_TILDE,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_LESS,
    TOKEN_LESS_OR_EQUAL,
    TOKEN_GREATER,
    TOKEN_GREATER_OR_EQUAL,
    TOKEN_ASSIGN,
    TOKEN_DOT,
    TOKEN_COLON,
    TOKEN_PIPE,
    TOKEN_COMMA,
    TOKEN_OPEN_PAREN,
    TOKEN_CLOSE_PAREN,
    TOKEN_OPEN_BRACKET,
    TOKEN_CLOSE_BRACKET,
    TOKEN_OPEN_BRACE,
    TOKEN_CLOSE_BRACE,
};

struct token {
    enum token_kind kind;
    uint32_t line;
    struct bytes text;   /* as written */
    struct value *value; /* of a string or a number */
};

struct lexer {
    struct arena *arena;
    const struct syntax *syntax;
    struct error *err;
    struct bytes text; /* valid UTF-8, in which only \n ends a line */
    uint32_t line;     /* the first line's number; after a failure, the line at fault */
    size_t position;
    struct buffer tokens; /* of struct token, ending in TOKEN_END_OF_FILE. The caller frees it */
};

/* The caller fills in the fields up to `line`. */
bool lexer_run(struct lexer *lexer);

/* How an operator or a bracket is written. */
const char *lexer_spelling(enum token_kind kind);
