/* The keys that apt checks repositories with. They are kept as files, since apt-key is gone from new
 * releases. */
#pragma once

#include "system/pkg/apt_source.h"
#include "system/pkg/repo.h"

/* These read REPO_OPTIONS. */
bool apt_key_check_arguments(struct call *call);
bool apt_key_is_given(const struct call *call);
/* Whether the call gives a key, and the file that the entry is signed by is not there. */
bool apt_key_is_missing(const struct call *call, const struct apt_source *source);
/* Does nothing if the call gives no key. */
bool apt_key_install(struct call *call, const struct apt_source *source);

bool apt_key_remove(struct call *call, const char *id);
