/* Finding and reading the SLS files of a state tree. */
#pragma once

#include "highstate/session.h"
#include "render/source.h"

/*
 * The names that a glob matches in `saltenv`. A name without wildcards is itself, whether or not it exists.
 */
NEVER_NULL struct value *catalog_expand(struct session *session, const char *saltenv, const char *pattern);

/* Fills source->text and source->name from the file of source->sls. If there is none, err->code is ENOENT. */
bool catalog_read(struct session *session, struct render_source *source, struct error *err);
