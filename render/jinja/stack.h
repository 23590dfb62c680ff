/* The further variables in the templates of the external pillar stack. */
#pragma once

#include "render/jinja/render.h"

void stack_add_globals(struct render *render, struct value *globals);
