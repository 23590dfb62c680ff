/* The paths that the states of a run manage, whether they have run or are still to. */
#pragma once

#include "modules/states/file/file.h"

/* For a state that fills a directory: `names` is a map whose keys are all that it puts there. */
void managed_paths_note(const struct call *call, const char *dir, const struct value *names);

/*
 * {path: whether all that is in it is managed too}, with the directories that lead to each, under the
 * normalized `root`. NULL if a state that fills it cannot tell with what.
 */
struct value *managed_paths_in(struct call *call, const char *root);
void managed_paths_add(struct value *paths, const char *path, bool wholly);

/* Whether a state takes the file's content from the pillar. */
bool managed_from_pillar(const struct call *call, const char *path);
