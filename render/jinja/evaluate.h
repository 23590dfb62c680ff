/* Evaluating expressions. By the time these functions return, a failure names its file and line. */
#pragma once

#include "render/jinja/scope.h"

struct value *evaluate(struct render *render, struct scope *scope, const struct node *node);
bool evaluate_truth(struct render *render, struct scope *scope, const struct node *node, bool *truth);
