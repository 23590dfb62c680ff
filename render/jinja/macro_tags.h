/* Parsing the tags that define macros. */
#pragma once

#include "render/jinja/statement.h"

tag_parser macro_tags_macro;
tag_parser macro_tags_call;
