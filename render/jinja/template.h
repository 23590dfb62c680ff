/* Parsing a file's text into a template's tree. */
#pragma once

#include "render/jinja/tree.h"

/* `lines_taken` is how many lines were taken from the top of `shown` to make `text`. */
const struct template *template_parse(struct render *render, const char *name, struct bytes shown,
                                      struct bytes text, uint32_t lines_taken);
