/* The table of options, and the check of one setting against its row. */
#pragma once

#include "common/config/config.h"

enum option_type {
    OPTION_BOOL,
    OPTION_INT,
    OPTION_COUNT,
    OPTION_PORT,
    OPTION_SECONDS,
    OPTION_TEXT,
    OPTION_PATH,
    OPTION_LEVEL,
    OPTION_LIST,
    OPTION_MAP,
    OPTION_ANY,
};

struct option_row {
    const char *name;
    enum option_type type;
    size_t offset;
    size_t size;
    const char *defaults[2]; /* by role */
    unsigned flags;
    const char *help;
    const char *choices;
};

/* Ends with a row that has no name. */
extern const struct option_row option_rows[];

/* NULL unless `role` acts on that option. */
const struct option_row *option_find(enum role role, const char *name);
struct value *option_default(struct arena *arena, const struct option_row *row, enum role role);

/* Puts `setting` in its field of `config`. The error says what the option must be. */
bool option_store(struct config *config, const struct option_row *row, const struct value *setting,
                  struct error *err);

/* The field alone, and not what it points to. */
void option_copy(struct config *to, const struct config *from, const struct option_row *row);

/* Whether Salt would restrict access with this setting, in a way that Brine does not implement. */
bool option_would_restrict(struct arena *arena, enum role role, const char *name,
                           const struct value *setting);
