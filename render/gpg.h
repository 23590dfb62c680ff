/* Decrypting the PGP messages in data: the renderer and the external pillar gpg. */
#pragma once

#include "render/renderer.h"

/* A copy of `data` in which each PGP message, wherever it is in a value, is replaced by its content. */
struct value *gpg_decrypt(struct arena *arena, const struct config *config, const struct value *data,
                          struct error *err);

/* The renderer `gpg`. */
renderer_stage gpg_render;
