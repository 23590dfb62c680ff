/* INI files: [sections] and options. An edit touches only the lines of the options that it names. */
#pragma once

#include "system/line_file.h"

struct ini {
    struct line_file *file;
    const char *separator;
    bool no_spaces;        /* around the separator of a new option */
    bool indent_continues; /* an indented line is more of the value above, even if it holds the separator */
};

#define INI_OPTIONS OPTIONAL("separator", PARAM_CSTRING, "'='"), OPTIONAL("encoding", PARAM_CSTRING, "None")

/* For a function that has INI_OPTIONS. A missing file is empty. */
struct ini *ini_open(struct call *call, const char *path);

/* {section: {option: value}}, in which the options before any section stand by themselves. */
NEVER_NULL struct value *ini_read(const struct ini *ini);

/* Whether an option can be written. A value may have several lines, if they read as its continuation. */
bool ini_check(const struct ini *ini, const char *option, const struct value *setting, struct error *err);
/* `section` is NULL for the options before any section. A missing section is made. */
void ini_set(struct ini *ini, const char *section, const char *option, const char *setting);
void ini_remove(struct ini *ini, const char *section, const char *option);
void ini_add_section(struct ini *ini, const char *section);
void ini_remove_section(struct ini *ini, const char *section);

/* Sets all of a map such as ini_read gives. Returns {before, after} in the place of each that differed. */
struct value *ini_update(struct ini *ini, const struct value *wanted, struct error *err);
NEVER_NULL struct value *ini_change(struct arena *arena, const struct value *before,
                                    const struct value *after);
