/* Evaluating a whole file, the files that it extends, and their blocks. */
#pragma once

#include "render/jinja/execute.h"

/* Runs `template` as a new page within `outer`, which may be NULL. */
struct page *block_run_page(struct render *render, const struct template *template, struct scope *outer);
/* Writes the block as the most derived file defines it. */
enum flow block_execute(struct render *render, struct scope *scope, const struct node *node);
/* The variable `self`, whose attributes are the page's blocks. */
NEVER_NULL struct value *block_self(struct render *render, struct scope *scope);
