/* Variables. A loop's turn, a macro's call and each file have a scope of their own; an `if` has none. */
#pragma once

#include "render/jinja/tree.h"

/* One evaluation of a file, together with the files that it extends. */
struct page {
    struct scope *top;
    struct value *exports;
    struct inheritance *inheritance; /* the page's file, then the one that it extends, and so on */
    const struct template *parent;   /* set by `extends`, until that file's turn comes */
};

struct scope {
    struct scope *outer;
    struct page *page;
    struct value *names;
};

/* `outer` may be NULL. */
NEVER_NULL struct scope *scope_new(struct render *render, struct scope *outer);
/* Forgets the scope's variables, for a loop's next turn. */
void scope_clear(struct render *render, struct scope *scope);
/* One scope with all that `scope` sees now, which later assignments leave as it is. */
NEVER_NULL struct scope *scope_snapshot(struct render *render, const struct scope *scope);

/* An undefined value if there is no such variable. */
NEVER_NULL struct value *scope_find(struct render *render, struct scope *scope, struct value *name);
/* `target` is a name, a namespace's attribute or a tuple of targets. */
bool scope_assign(struct render *render, struct scope *scope, const struct node *target, struct value *value,
                  bool exported);

/* The object that namespace() makes, with the entries of `attributes` as its own. */
NEVER_NULL struct value *namespace_new(struct render *render, struct value *attributes);
