/* Running include and import. Within a render, each file is fetched and parsed once. */
#pragma once

#include "render/jinja/execute.h"

/* What `import` gives: a file's exported variables, and the text that it wrote. */
struct module_object {
    struct value value;
    const char *name;
    struct value *exports;
    struct value *text;
    struct bytes saved; /* its file */
};

/* NULL unless `value` is one. */
const struct module_object *import_as_module(const struct value *value);

struct value *import_module(struct render *render, struct scope *scope, const struct node *node);
enum flow import_names(struct render *render, struct scope *scope, const struct node *node);
enum flow import_include(struct render *render, struct scope *scope, const struct node *node);
enum flow import_parent(struct render *render, struct scope *scope, const struct node *node);
