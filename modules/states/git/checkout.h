/* Bringing a working copy to a revision of its remote. */
#pragma once

#include "common/registry/call.h"

/* git.latest, git.detached and git.cloned, which have the same parameters. */
struct value *checkout_latest(struct call *call);
struct value *checkout_cloned(struct call *call);
