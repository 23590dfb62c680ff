/* Half of a tree can do more harm than none of it, so a tree that needs what Brine lacks is refused whole. */
#pragma once

#include "highstate/chunk.h"

/* Adds errors that name each function and keyword that Salt would act on and Brine cannot. */
void lacking_check(struct session *session, struct chunks chunks);
