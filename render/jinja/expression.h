/* Parsing expressions. */
#pragma once

#include "render/jinja/parser.h"

typedef struct node *expression_parser(struct parser *parser);

struct node *expression_parse(struct parser *parser);
/* Stops before an `if`, which a for loop takes as its own. */
struct node *expression_parse_unconditional(struct parser *parser);
/* One `item`, or a tuple of them if commas follow. */
struct node *expression_parse_tuple(struct parser *parser, expression_parser *item);

/* A filter's name and arguments, and then any more of them after a "|". */
struct node *expression_parse_filters(struct parser *parser, struct node *subject);
/* The filter that a tag stands for. */
NEVER_NULL struct node *expression_filter(struct parser *parser, struct node *subject, const char *name);
