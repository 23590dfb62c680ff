/* dnf's repositories: the sections of the files in /etc/yum.repos.d and its like. */
#pragma once

#include "system/pkg/repo.h"

extern const struct repo_backend dnf_repos;
