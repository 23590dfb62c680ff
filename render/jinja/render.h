/* One render of one template: its state and its limits. A NULL or false result means that `err` is set. */
#pragma once

#include "render/jinja/syntax.h"

struct node;

/* How a run of statements ended. */
enum flow {
    FLOW_ON,
    FLOW_BREAK,
    FLOW_CONTINUE,
    FLOW_FAILED,
};

struct render {
    struct arena *arena;
    const struct render_source *source;
    struct error *err;
    struct syntax syntax;
    struct buffer out;
    struct value *globals;  /* what every file sees: Salt's variables and the caller's */
    struct value *tpl_vars; /* tpldir and the like, for the file loaded last; NULL before the first */
    struct value *loaded;   /* the files that were parsed, by name */
    struct value *regexes;  /* the patterns that were compiled */
    struct value *missing;  /* for jinja_missing; otherwise NULL */
    struct saved_container *saved_containers; /* see copy_on_write.h */
    bool has_open_text;                       /* some text lacks the NUL after it; see join.h */
    bool autoescape;
    bool muted;     /* after `extends`, a file's own text goes nowhere */
    enum flow jump; /* a break or continue that left a set or filter block, on its way to the loop */
    size_t steps;
    unsigned failures; /* the places that `err` names so far */
};

#define render_fail(render, ...) (error_format((render)->err, __VA_ARGS__), NULL)

/* Counts a step. Fails once the render has run away in time or in memory. */
bool render_step(struct render *render);
/* Fails unless `count` more things of `size` bytes fit within the limit. */
bool render_has_room(struct render *render, size_t count, size_t size);

/* Each render_enter that succeeds needs its render_leave. Renders within renders share the one limit. */
bool render_enter(struct render *render);
void render_leave(void);

/* Gives a failure that has no place yet that of `node`. */
void render_locate(struct render *render, const struct node *node);
/* For a failure that has a place: adds that it was reached, `how`, from `node`. */
void render_trace(struct render *render, const struct node *node, const char *how);
