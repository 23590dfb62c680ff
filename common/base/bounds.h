/* The parsers' limits. Parsers know no configuration, so loading one sets these for the whole process. */
#pragma once

#include <stddef.h>

/* Plain numbers, since the table of options makes text of them. The two depths are what the stack allows. */
#define USUAL_NESTING 256
#define USUAL_YAML_ALIAS_BYTES 67108864
#define USUAL_TEMPLATE_DEPTH 3000
#define USUAL_TEMPLATE_BYTES 536870912
#define USUAL_TEMPLATE_STEPS 30000000

#define TEXT_OF(macro) TEXT_OF_TOKEN(macro)
#define TEXT_OF_TOKEN(token) #token

/* Each is the option max_NAME. */
struct bounds {
    size_t nesting;
    size_t yaml_alias_bytes;
    size_t template_depth; /* of expressions and statements within each other, across calls */
    size_t template_bytes;
    size_t template_steps; /* turns of loops, calls, and containers visited */
};

extern struct bounds limits_in_force;
