/* Parsing tags, and the data between them. */
#pragma once

#include "render/jinja/parser.h"

/* Fills in the body and the blocks of the parser's template. */
bool statement_parse_template(struct parser *parser);
