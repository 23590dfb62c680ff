/* The for statement, and its variable `loop`. */
#pragma once

#include "render/jinja/execute.h"

enum flow loop_execute(struct render *render, struct scope *scope, const struct node *node);
