/* Parsing tags, and the data between them. */
#pragma once

#include "render/jinja/parser.h"

/* Fills in the body and the blocks of the parser's template. */
bool statement_parse_template(struct parser *parser);

/* `opening` is the tag's first word, which has been passed. The tag's last "%}" is left to the caller. */
typedef struct node *tag_parser(struct parser *parser, const struct token *opening);

/* The rest of a tag, and a body up to the word `end` that runs apart from any loop around it. */
bool statement_parse_detached(struct parser *parser, const struct token *opening, const char *end,
                              const struct node **body);
struct node *statement_parse_variable(struct parser *parser);
/* These two pass a NULL part on, as the failure that it stands for. */
struct node *statement_wrap(struct parser *parser, enum node_kind kind, const struct node *operand);
struct node *statement_assignment(struct parser *parser, const struct node *target, const struct node *value);
