/* Writing a module: a table of functions, from which binding, errors and documentation all come. */
#pragma once

#include "common/registry/call.h"

/* What binding makes of an argument. None stands for the default, except in PARAM_ANY and PARAM_BOOL. */
enum param_type {
    PARAM_ANY,
    PARAM_BOOL,    /* anything, as Python's bool() reads it; but text such as 'False' or 'no' is false */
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

/* For a state's row. `when` and `harmless` are names of arguments, with spaces between them. */
#define DELETES(harmless) .deletes = &(const struct deletion){NULL, harmless}
#define DELETES_WITH(when, harmless) .deletes = &(const struct deletion){when, harmless}
/* clang-format on */

/* How its caller can have a function call others. callees.c reads the arguments of each. */
enum calls {
    CALLS_NOTHING, /* but for the argument `template`, which is read for any function */
    CALLS_ANYTHING,
    CALLS_BEACON,
    CALLS_DATA,
    CALLS_FUNCTION,
    CALLS_HIGH_DATA,
    CALLS_JOB,
    CALLS_LOOP,
    CALLS_MINE_ENTRY,
    CALLS_MINE_FUNCTIONS,
    CALLS_MODULE_STATE,
    CALLS_RENDERING,
    CALLS_REQUEST,
    CALLS_RUNNER,
    CALLS_SCHEDULE,
    CALLS_STATE,
    CALLS_WHEEL,
};

/* A state that deletes refuses the arguments that it does not know, where another would drop them. */
struct deletion {
    const char *when;     /* it deletes if one of these is true; always, if this is NULL */
    const char *harmless; /* they narrow nothing. Trees pass them where a template chooses the function */
};

struct function {
    const char *name;
    /* The result is the caller's to change, so it shares no list or map with the host. NULL is a failure. */
    struct value *(*run)(struct call *call);
    const struct param *params;
    const char *help;
    const char *outputter; /* the one that suits the result, or NULL */
    const char *alias_of;
    const void *data; /* for a `run` that serves many rows */
    enum calls calls;
    const struct deletion *deletes; /* or NULL */
};

/* What a state run must know about a state module. A custom module of the same name has them too. */
enum module_flag {
    MODULE_HIDES_CHANGES = 1 << 0,     /* its states can change the machine and report no changes */
    MODULE_INSTALLS_PACKAGES = 1 << 1, /* which may bring what a custom module looks for */
    MODULE_NAME_IS_COMMAND = 1 << 2,   /* so under no_log, an ID that serves as the name is secret too */
};

struct module {
    const char *name;
    const struct function *functions; /* ends with a row that has no name */
    unsigned flags;
};
