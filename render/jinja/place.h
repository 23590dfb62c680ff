/* Where a file is: the variables tpldir, slspath and their kin, and the names of other files. */
#pragma once

#include "render/jinja/render.h"

/* Sets those variables in `variables`, for the file that is rendered. */
void place_describe(struct value *variables, const struct render_source *source);
/* Makes render->place describe the file `name`, which was asked for as `written`. */
void place_enter(struct render *render, const char *name, struct bytes written);

/* `tpldir` of the file loaded last. */
struct bytes place_folder(const struct render *render);
struct bytes place_folder_of(struct bytes name);
bool place_is_relative(struct bytes written);
/* The name beneath the roots, or NULL if it leaves them. `folder` counts only if `written` is relative. */
const char *place_resolve(struct arena *arena, struct bytes folder, struct bytes written);
/* Appends the steps of `path` to the list `steps`, less "." and "..". Returns how often it climbs above the
 * first. */
size_t place_add_steps(struct value *steps, struct bytes path);
