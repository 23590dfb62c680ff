/* The findings of state.check, and the inspections that make them. */
#pragma once

#include "common/registry/call.h"
#include "common/registry/custom.h"
#include "highstate/chunk.h"
#include "render/source.h"

enum finding_kind {
    FINDING_REFUSED,
    FINDING_LACKING,
    FINDING_UNREAD,
    FINDING_UNCHECKED,
};

struct finding {
    enum finding_kind kind;
    const char *label;
    size_t line; /* 0 where a template made it from nothing that can be found in the file */
    const char *what;
    struct finding *next;
};

struct findings {
    struct finding *first;
    struct finding *last;
};

/* The file that is being inspected. */
struct inspection {
    struct call *call;
    const struct value *files; /* of its environment */
    const char *label;
    struct bytes text;
    struct findings *findings;
    const char *saltenv;
};

void inspection_note(const struct inspection *inspection, enum finding_kind kind, size_t line,
                     const char *format, ...) PRINTF_LIKE(4, 5);
const char *inspection_label(struct arena *arena, const char *saltenv, const char *name);
/* Whether the tree has a custom module of that kind, not yet synced, that could provide `module`. */
bool inspection_provides(const struct inspection *inspection, enum custom_kind kind, const char *module);
/* Adds a finding unless the execution function exists. */
void inspect_function(const struct inspection *inspection, size_t line, const char *name);

/* check_text.c: files as text, in which every branch of a template counts. */
void inspect_template(const struct inspection *inspection, const struct render_source *source);
bool inspect_environment(struct inspection *inspection, const char *saltenv);
/* check_states.c: the states in the text of an SLS file. */
void inspect_states(const struct inspection *inspection);

/* In a state that was read as text, this stands for what Jinja would compute. */
#define COMPUTED "JINJA"

struct written_state {
    const struct inspection *inspection;
    const char *function; /* module.function */
    const struct value *arguments;
    const char *text; /* where its words are looked for, to give their lines */
    size_t first_line;
};

/* check_arguments.c: its function, its arguments, and what they name. */
void inspect_state(const struct written_state *state);
/* The line that has `word`, or else the first; 0 if the state's place is unknown. */
size_t written_line(const struct written_state *state, const char *word);
/* check_programs.c: what it needs of this machine, and none of `chunks` installs. */
void inspect_programs(const struct written_state *state, struct chunks chunks);
