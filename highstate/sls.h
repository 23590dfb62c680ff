/* Compiling SLS files, and all that they include, to high data (high.h). */
#pragma once

#include "highstate/session.h"
#include "render/source.h"

/* `matches` is as tops_matches gives it. */
NEVER_NULL struct value *sls_render_matches(struct session *session, const struct value *matches);
/* Of a file that has been read, and need not be in the tree. One that stands alone includes nothing. */
NEVER_NULL struct value *sls_render_source(struct session *session, const struct render_source *source,
                                           bool stands_alone);
/* Of what such a file would render to. */
NEVER_NULL struct value *sls_take_data(struct session *session, const struct value *data,
                                       const char *saltenv);
