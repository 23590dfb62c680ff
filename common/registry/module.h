/* Writing a module: a table of functions, from which binding, errors and documentation all come. */
#pragma once

#include "common/registry/call.h"

/* What binding makes of an argument. None stands for the default, except in PARAM_ANY and PARAM_BOOL. */
enum param_type {
    PARAM_ANY,
    PARAM_BOOL,    /* anything, read as Python's bool() reads it */
    PARAM_INT,     /* also from text that spells one, and from a float */
    PARAM_NUMBER,  /* an int or a float, also from text */
    PARAM_STRING,  /* text or bytes; a number or a boolean is written out */
    PARAM_CSTRING, /* the same, without a NUL */
    PARAM_LIST,    /* a lone item is a list of one */
    PARAM_MAP,
};

enum param_kind {
    PARAM_PLAIN,
    PARAM_SECRET,
    PARAM_ANY_CASE,
    PARAM_LACKING,
    PARAM_VARARGS,
    PARAM_KWARGS,
    PARAM_KEYWORDS_ONLY,
    PARAM_STRAYS,
};

struct param {
    const char *name;
    enum param_kind kind;
    enum param_type type;
    const char *fallback; /* as Python writes it: None, True, 3, 'text', [] or {}. NULL if required */
};

/* clang-format off */
#define PARAMS(...) ((const struct param[]){__VA_ARGS__, {0}})
#define NO_PARAMS ((const struct param[]){{0}})

#define REQUIRED(name, type) {name, PARAM_PLAIN, type, NULL}
#define OPTIONAL(name, type, fallback) {name, PARAM_PLAIN, type, fallback}
/* No error repeats its value. A NULL fallback makes it required. */
#define SECRET(name, type, fallback) {name, PARAM_SECRET, type, fallback}
/* A keyword that also takes its other spellings, but for those that are parameters of their own. */
#define ANY_CASE(name, type, fallback) {name, PARAM_ANY_CASE, type, fallback}
/* Salt acts on it and Brine does not: any value but Salt's default is refused. */
#define LACKING(name, fallback) {name, PARAM_LACKING, PARAM_ANY, fallback}
/* The further positional arguments, as a list. Parameters after it are given by keyword only. */
#define VARARGS(name) {name, PARAM_VARARGS, PARAM_LIST, "[]"}
/* The further keywords, as a map. */
#define KWARGS(name) {name, PARAM_KWARGS, PARAM_MAP, "{}"}
#define KEYWORDS_ONLY {"*", PARAM_KEYWORDS_ONLY, PARAM_ANY, "None"}
/* Salt drops unknown keywords here. So that trees keep working, a template gets a warning, not an error. */
#define STRAY_KEYWORDS {"**", PARAM_STRAYS, PARAM_ANY, "None"}

/* A row that gives a function of the same module a second name. */
#define ALIAS(alias, original) {.name = (alias), .alias_of = (original)}
/* clang-format on */

struct function {
    const char *name;
    /* The result is the caller's to change, so it shares no list or map with the host. NULL is a failure. */
    struct value *(*run)(struct call *call);
    const struct param *params;
    const char *help;
    const char *outputter; /* the one that suits the result, or NULL */
    const char *alias_of;
    const void *data; /* for a `run` that serves many rows */
};

struct module {
    const char *name;
    const struct function *functions; /* ends with a row that has no name */
};
