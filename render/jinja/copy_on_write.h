/*
 * Copy on write, between a render's values and the rest of Brine.
 *
 * Grains, pillar, opts and the context are read in place. Before a template changes one of their containers,
 * the render borrows it: the container moves to the render's arena, at the same address, so that functions
 * see the change as they do in Salt. When the render ends, each gets its old content back.
 */
#pragma once

#include "render/jinja/render.h"

/* Call it before each change to a list or a map. */
void copy_on_write_prepare(struct render *render, struct value *container);
void copy_on_write_restore(struct render *render);

/* Readies `value` for code that only reads it, and fails unless it is plain data of a sane size. */
bool copy_on_write_pass_data(struct render *render, struct value *value);
/* Readies `value` for a function, which may change it, or pass its objects through. */
bool copy_on_write_pass_argument(struct render *render, struct value *value);
/* Readies what the template has put into borrowed containers, which any function may look at. */
bool copy_on_write_pass_changed(struct render *render);
