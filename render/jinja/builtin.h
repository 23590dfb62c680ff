/* Filters, tests, methods and global functions. Each is a row of a table under builtins/. */
#pragma once

#include "render/jinja/inputs.h"
#include "render/jinja/object.h"

enum {
    BUILTIN_MAX_PARAMETERS = 6,
};

/* What binding makes of an argument. None passes as it is wherever it is the default. */
enum takes {
    TAKES_ANY,     /* even what is undefined, which all the rest refuse */
    TAKES_DEFINED, /* anything else */
    TAKES_DATA,    /* plain data throughout, ready for code outside the render */
    TAKES_TEXT,
    TAKES_STRING,  /* text or bytes */
    TAKES_CSTRING, /* text without a NUL inside, and with one after it */
    TAKES_SHOWN,   /* anything, turned into text by str() */
    TAKES_INT,
    TAKES_NUMBER,
    TAKES_FLAG,  /* anything, turned into a bool */
    TAKES_ITEMS, /* anything iterable, turned into a list that must not be changed */
    TAKES_MAP,
    TAKES_REST,     /* the further positional arguments, as a list */
    TAKES_KEYWORDS, /* the further keywords, as a map */
};

struct parameter {
    const char *name;
    enum takes takes;
    const struct value *fallback; /* NULL if it is required */
};

/* clang-format off */
#define OR_NONE (&(const struct value){.type = VALUE_NULL})
#define OR_BOOL(truth) (&(const struct value){.type = VALUE_BOOL, .boolean = (truth)})
#define OR_INT(number) (&(const struct value){.type = VALUE_INT, .integer = (number)})
#define OR_FLOAT(number) (&(const struct value){.type = VALUE_FLOAT, .real = (number)})
#define OR_TEXT(literal) (&(const struct value){.type = VALUE_TEXT, .text = {literal, sizeof(literal) - 1}})

#define FLAG(name) {name, TAKES_FLAG, OR_BOOL(false)}
#define REST {"args", TAKES_REST}
#define KEYWORDS {"kwargs", TAKES_KEYWORDS}
#define WITH(...) ((const struct parameter[]){__VA_ARGS__, {0}})
/* clang-format on */

struct use;

/* A table ends with a row that has no name. */
struct builtin {
    const char *name;
    struct value *(*run)(const struct use *use);
    enum takes subject;                 /* what is filtered or tested, or owns the method */
    const struct parameter *parameters; /* or NULL */
    int variant;                        /* tells apart the rows that share a function */
};

/* One use of a built-in, with its arguments bound. */
struct use {
    struct render *render;
    struct arena *arena;
    const struct builtin *builtin;
    int variant;
    struct value *subject;
    struct value *bound[BUILTIN_MAX_PARAMETERS];
};

/* Each takes the name of one of the row's parameters. Any other name is a bug, and aborts. */
NEVER_NULL struct value *use_value(const struct use *use, const char *name);
/* Empty for None. */
struct bytes use_text(const struct use *use, const char *name);
int64_t use_int(const struct use *use, const char *name);
bool use_flag(const struct use *use, const char *name);

/* Is NULL. The message starts with the built-in's name. */
#define use_fail(use, ...) (use_format_error(use, __VA_ARGS__), NULL)
void use_format_error(const struct use *use, const char *format, ...) PRINTF_LIKE(2, 3);

enum builtin_group {
    BUILTIN_FILTER,
    BUILTIN_TEST,
    BUILTIN_GLOBAL,
};

/* NULL if there is none of that name. */
const struct builtin *builtin_find(enum builtin_group group, struct bytes name);
/* A method of `subject` or a global function, as a value to call; NULL if there is none of that name. */
struct value *builtin_method(struct render *render, struct value *subject, struct bytes name);
struct value *builtin_global(struct render *render, struct bytes name);

struct value *builtin_run(struct render *render, const struct builtin *builtin, struct value *subject,
                          const struct inputs *inputs);

/* For a row that Brine lacks. It fails only when it is reached, so the rest of its file still renders. */
struct value *builtin_lacking(const struct use *use);
