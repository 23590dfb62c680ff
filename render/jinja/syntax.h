/* The settings that shape how a template is read: jinja_env, jinja_sls_env and the "#jinja2:" header. */
#pragma once

#include "render/source.h"

struct syntax {
    struct bytes block_start_string;
    struct bytes block_end_string;
    struct bytes variable_start_string;
    struct bytes variable_end_string;
    struct bytes comment_start_string;
    struct bytes comment_end_string;
    struct bytes line_statement_prefix; /* these two are empty when off */
    struct bytes line_comment_prefix;
    struct bytes newline_sequence;
    bool trim_blocks;
    bool lstrip_blocks;
    bool keep_trailing_newline;
};

bool syntax_from_config(struct syntax *syntax, const struct config *config, bool for_sls, struct error *err);

/* If `text` has a header, applies it and takes its line out. */
bool syntax_take_header(struct syntax *syntax, struct arena *arena, struct bytes *text, struct error *err);
