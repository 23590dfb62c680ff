/* apt's repositories: finding and changing an entry among all of its sources. */
#pragma once

#include "system/pkg/repo.h"

extern const struct repo_backend apt_repos;
