/* A parsed template. Nothing in it changes while it is evaluated. */
#pragma once

#include "render/jinja/operator.h"

struct builtin;

struct template
{
    const char *name;
    struct bytes text; /* for showing the lines around an error */
    const struct node *body;
    const struct node *blocks; /* chained by `block.next` */
};

enum node_kind {
    /* Expressions */
    NODE_CONSTANT,
    NODE_NAME,
    NODE_LIST,
    NODE_TUPLE,
    NODE_DICT,
    NODE_ATTRIBUTE,
    NODE_ITEM,
    NODE_SLICE,
    NODE_CALL,
    NODE_FILTER, /* or a test */
    NODE_NOT,
    NODE_SIGN,
    NODE_AND,
    NODE_OR,
    NODE_BINARY,
    NODE_COMPARISON,
    NODE_CHOICE,
    NODE_CAPTURE, /* the text that some statements give */
    NODE_MACRO,
    NODE_MODULE, /* an imported template */
    /* Parts of others */
    NODE_KEYWORD,
    NODE_SPREAD,
    NODE_SPREAD_KEYWORDS,
    /* Statements */
    NODE_DATA,
    NODE_PRINT,
    NODE_WRITE, /* prints what a call or filter block gives, which is never escaped */
    NODE_DO,
    NODE_SET,
    NODE_IF,
    NODE_FOR,
    NODE_BREAK,
    NODE_CONTINUE,
    NODE_WITH,
    NODE_AUTOESCAPE,
    NODE_PROFILE,
    NODE_INCLUDE,
    NODE_FROM,
    NODE_EXTENDS,
    NODE_BLOCK,
};

/* Names that have a meaning of their own, but only where a body mentions them. */
enum {
    MENTIONS_LOOP = 1 << 0,
    MENTIONS_CALLER = 1 << 1,
    MENTIONS_VARARGS = 1 << 2,
    MENTIONS_KWARGS = 1 << 3,
};

struct node {
    enum node_kind kind;
    uint32_t line;
    const struct template *template;
    const struct node *next; /* among statements, items or arguments */
    union {
        struct value *constant;
        struct bytes data;
        const struct node *first;   /* of a list's or tuple's items; a dict's keys and values alternate */
        const struct node *operand; /* of the kinds that have one part alone */
        /* A name. A keyword, an attribute and a macro's parameter have an operand too. */
        struct {
            struct value *name;
            const struct node *operand;
        } named;
        /* In a < b < c, the left comparison is `chained`: its right side is this one's left. */
        struct {
            enum operation operation;
            bool chained;
            const struct node *left;
            const struct node *right;
        } binary;
        struct {
            const struct node *subject;
            const struct node *bounds[3]; /* start, stop and step, each of which may be NULL */
        } slice;
        struct {
            const struct node *subject; /* what is called, filtered or tested */
            const struct node *arguments;
            const struct builtin *builtin; /* NULL if there is no such filter or test */
            const char *missing;           /* then, what was asked for */
        } call;
        /*
         * An if, inline or not. Autoescape and profile have no `otherwise`; with has assignments as its test.
         */
        struct {
            const struct node *test;
            const struct node *body;
            const struct node *otherwise;
        } choice;
        struct {
            const struct node *target;
            const struct node *value;
            bool exported;
        } set;
        struct {
            const struct node *target;
            const struct node *source;
            const struct node *test;
            const struct node *body;
            const struct node *otherwise;
            bool recursive;
            bool has_variable;
        } loop;
        struct {
            struct value *name;
            const struct node *parameters;
            const struct node *body;
            unsigned mentions;
        } macro;
        struct {
            const struct node *name;
            const struct node *wanted; /* keywords: each exported name, and the target that gets it */
            bool with_context;
            bool ignore_missing;
        } import;
        struct {
            struct value *name;
            const struct node *body;
            const struct node *next;
            bool scoped;
            bool required;
        } block;
    };
};
