/* Bringing one file to the content and permissions that a state wants. */
#pragma once

#include "modules/states/file/file_spec.h"

struct ensured_file {
    struct value *changes; /* also after a failure; under test=True they are not made */
    bool is_cosmetic;      /* the only change is one that diff_ignore hides from watch and onchanges */
};

bool ensure_file(struct call *call, const struct file_spec *spec, struct ensured_file *done);
/* The same, as a state's result. */
struct value *ensure_file_state(struct call *call, const struct file_spec *spec);
