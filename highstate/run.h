/* Running ordered chunks, each as its requisites say. */
#pragma once

#include "highstate/chunk.h"

/* {tag: result}. */
NEVER_NULL struct value *run_chunks(struct session *session, struct chunks chunks);
