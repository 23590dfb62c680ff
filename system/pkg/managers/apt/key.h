/*
 * The keys that apt checks repositories with. They are kept as files, since apt-key is gone from new
 * releases.
 */
#pragma once

#include "system/pkg/managers/apt/source.h"
#include "system/pkg/repo.h"

bool apt_key_check_arguments(struct call *call, const struct repo_options *given);
bool apt_key_is_given(const struct repo_options *given);
/* Whether the options give a key, and the file that the entry is signed by is not there. */
bool apt_key_is_missing(const struct repo_options *given, const struct apt_source *source);
/* Does nothing if the options give no key. */
bool apt_key_install(struct call *call, const struct repo_options *given, const struct apt_source *source);

bool apt_key_remove(struct call *call, const char *id);
