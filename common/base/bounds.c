#include "common/base/bounds.h"

struct bounds limits_in_force = {
    .nesting = USUAL_NESTING,
    .yaml_alias_bytes = USUAL_YAML_ALIAS_BYTES,
    .template_depth = USUAL_TEMPLATE_DEPTH,
    .template_bytes = USUAL_TEMPLATE_BYTES,
    .template_steps = USUAL_TEMPLATE_STEPS,
};
