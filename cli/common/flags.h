/* A program's flags, declared once: parsing, --help and the manual page all come from the table. */
#pragma once

#include "common/config/config.h"

struct flag {
    const char *names;    /* "-c --config-dir". The first long one is its name in the code. */
    const char *argument; /* "DIR", or NULL for a switch */
    const char *help;     /* NULL for a flag of Salt's that Brine lacks: giving it is an error that says so */
    const char *option;   /* the configuration option that it sets, or NULL */
};

struct program {
    const char *name;
    const char *salt_name; /* its section in a Saltfile; NULL if Salt has no such program */
    const char *usage;
    const char *purpose;
    const struct flag *const *flags; /* groups, each ending in {0}; ends with NULL */
};

/* -c, -h, --version, --saltfile and the log's. */
extern const struct flag common_flags[];

struct command {
    const struct program *program;
    struct arena *arena;
    struct value *given;      /* {name: its argument, or True} */
    struct value *overrides;  /* {option: setting} */
    struct value *words;      /* what is left after the flags */
    struct config *config;    /* once it is loaded */
    enum companion companion; /* whose configuration to load, if not the role's own */
};

/* Deals with --help, --version and mistakes itself, and then does not return. */
NEVER_NULL struct command *command_parse(const struct program *program, int argc, char **argv);

bool command_has(const struct command *command, const char *name);
/* NULL if it was not given. */
const char *command_text(const struct command *command, const char *name);

struct config_source command_source(const struct command *command, enum role role, bool needs_id);
/* For a command rather than a daemon. It also sets up the log, and does not return on failure. */
NEVER_NULL struct config *command_load_config(struct command *command, enum role role, bool needs_id);

/* These print to standard error and end the program: with status 64, and with 1. */
_Noreturn void command_misused(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void command_fail(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends the program, with a failure if its output could not be written. */
_Noreturn void command_exit(const struct command *command, int status);
