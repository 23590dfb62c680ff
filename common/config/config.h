/* The configuration: Salt's files, checked against one table of options (options/all.def). */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

enum role {
    ROLE_MASTER,
    ROLE_MINION,
};

/* A daemon that runs beside a master, and reads the master's configuration files. */
enum companion {
    COMPANION_NONE,
    COMPANION_API,    /* has the master's options */
    COMPANION_SYNDIC, /* has the minion's, under some that come from the master's */
};

/* Each type of option, as the field that holds it. */
#define OPTION_FIELD_BOOL bool
#define OPTION_FIELD_INT int64_t
#define OPTION_FIELD_COUNT size_t
#define OPTION_FIELD_PORT int
#define OPTION_FIELD_SECONDS double
#define OPTION_FIELD_TEXT const char *         /* NULL if empty */
#define OPTION_FIELD_PATH const char *         /* put under root_dir; NULL if empty */
#define OPTION_FIELD_LEVEL const char *        /* the name of a log level; NULL if empty */
#define OPTION_FIELD_LIST const struct value * /* a lone item is a list of one */
#define OPTION_FIELD_MAP const struct value *
#define OPTION_FIELD_ANY const struct value *

/* An option's flags. */
enum {
    AT_START = 1 << 0, /* a reload keeps the old setting, and says so */
    POSITIVE = 1 << 1,
    LOG_FORMAT = 1 << 2, /* text that log_format_check takes */
    LOG_LEVELS = 1 << 3, /* a map whose values name log levels */
};

/* An option that this role lacks is zero, NULL, or an empty list or map. */
struct config {
    enum role role;
    enum companion companion;
    struct arena *arena;
    struct generation *generation;
    uint64_t serial; /* no other settings in this process have had it */
    const char *conf_dir;
    const char *conf_file;
    /* Salt's `opts`: the defaults under all that the files say, keys of the operator's own included. */
    const struct value *values;
    /* A list of remarks, such as of options that Brine does not act on. */
    const struct value *remarks;
    /* For each option that Brine does not act on, {name: its file and line}. */
    const struct value *unused;
    /* For every option that the files set, {name: its file and line}; or NULL. */
    const struct value *places;

#define OPTION(name, type, ...) OPTION_FIELD_##type name;
#define CHOICE(name, ...) const char *name;
#include "common/config/options/all.def"
#undef OPTION
#undef CHOICE
};

struct config_source {
    enum role role;
    const char *dir;               /* NULL for $SALT_CONFIG_DIR, or else /etc/salt */
    const struct value *overrides; /* options that flags set, or NULL */
    bool needs_id;                 /* without it, `id` stays unset rather than cost a DNS look-up */
    enum companion companion;
    /* If not NULL, a list that gains each fault that can be read past, in place of a failure at the first. */
    struct value *problems;
};

const char *role_name(enum role role);

/* Moves the error to `problems`, and so returns true, unless that is NULL. */
bool config_note_problem(struct value *problems, const struct error *err);

/* An error names the file, the line and the cause. */
struct config *config_load(const struct config_source *source, struct error *err);
/* For a daemon that runs with `running`: what can only change at start keeps its setting, with a remark. */
struct config *config_reload(const struct config_source *source, const struct config *running,
                             struct error *err);
/*
 * From another config's `values`, or from a few settings in a test. No file is read and no path is changed.
 */
struct config *config_from_values(enum role role, const struct value *values, struct error *err);
/*
 * Gives `config` the settings of `newer`, which it then owns. The old ones are freed, unless they are held or
 * kept, or are of options that only a start can change.
 */
void config_adopt(struct config *config, struct config *newer);
/* For work that may outlast a reload: whatever it reads from now on stays until `arena` is freed or reset. */
void config_hold(const struct config *config, struct arena *arena);
/* The present settings stay as long as `config`, as its first ones do. */
void config_keep(struct config *config);
void config_free(struct config *config);

void config_start_console_log(const struct config *config);
/* Sets the log's levels and file. */
bool config_start_log(const struct config *config, struct error *err);
