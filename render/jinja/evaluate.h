/* The values of expressions. A failure has its place by the time these return. */
#pragma once

#include "render/jinja/scope.h"

struct value *evaluate(struct render *render, struct scope *scope, const struct node *node);
bool evaluate_truth(struct render *render, struct scope *scope, const struct node *node, bool *truth);
