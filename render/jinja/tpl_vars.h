/*
 * The variables that say where a file is, such as tpldir and slspath, and resolving the relative names of
 * other files.
 */
#pragma once

#include "render/jinja/render.h"

/* Sets those variables in `variables`, for the file that is rendered. */
void tpl_vars_describe(struct value *variables, const struct render_source *source);
/* Makes render->tpl_vars describe the file `name`, which was asked for as `written`. */
void tpl_vars_enter(struct render *render, const char *name, struct bytes written);

/* `tpldir` of the file loaded last. */
struct bytes tpl_vars_dir(const struct render *render);
struct bytes tpl_vars_dir_of(struct bytes name);
bool tpl_vars_is_relative(struct bytes written);
/* The name beneath the roots, or NULL if it leaves them. `dir` counts only if `written` is relative. */
const char *tpl_vars_resolve(struct arena *arena, struct bytes dir, struct bytes written);
/*
 * Appends the steps of `path` to the list `steps`, less "." and "..". Returns how often it climbs above the
 * first.
 */
size_t tpl_vars_add_steps(struct value *steps, struct bytes path);
