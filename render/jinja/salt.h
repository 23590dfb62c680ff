/* The variable `salt`, a template's one way to the host: salt['module.function'] and salt.module.function. */
#pragma once

#include "render/jinja/render.h"

NEVER_NULL struct value *salt_new(struct render *render);
bool salt_is(const struct value *value);
bool salt_has_function(struct render *render, const struct value *name);
/* `keywords` may be NULL. */
struct value *salt_call(struct render *render, const char *name, const struct value *positional,
                        const struct value *keywords);
