/* Jinja templates, as Salt renders them. */
#pragma once

#include "render/renderer.h"

/* A renderer from text to text. Lines end in \n, whatever the file has. */
renderer_stage jinja_render;
