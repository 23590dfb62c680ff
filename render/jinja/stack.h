/* What the templates of the external pillar stack have beside the usual variables. */
#pragma once

#include "render/jinja/render.h"

void stack_add_globals(struct render *render, struct value *globals);
