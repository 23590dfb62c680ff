/* Parsing the tags that refer to other files: extends, block, include and import. */
#pragma once

#include "render/jinja/statement.h"

tag_parser file_tags_import;
tag_parser file_tags_from;
tag_parser file_tags_include;
tag_parser file_tags_extends;
tag_parser file_tags_block;
