/* Running statements. Their text goes to render->out. */
#pragma once

#include "render/jinja/scope.h"

static inline enum flow flow_of(bool ok)
{
    return ok ? FLOW_ON : FLOW_FAILED;
}

/* `first` and those after it. */
enum flow execute(struct render *render, struct scope *scope, const struct node *first);
/* Gives their text, which goes nowhere else. */
struct value *execute_captured(struct render *render, struct scope *scope, const struct node *first);

/* Text written between these two goes to the result, which is NULL unless `ok`. */
struct capture {
    size_t start;
    bool was_muted;
};

struct capture capture_start(struct render *render);
struct value *capture_finish(struct render *render, struct capture capture, bool ok);
