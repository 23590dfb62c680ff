/* Helpers of the file states: reading their common arguments, applying an edit, and showing a diff. */
#pragma once

#include "modules/states/file/file.h"
#include "system/file/edit.h"
#include "system/file/fetch.h"
#include "system/file/file_source.h"
#include "system/file/perms.h"

/*
 * Reads `user`, `group`, and the mode under `mode_name` unless that is NULL. Under test=True the owner need
 * not exist yet.
 */
bool arguments_perms(struct call *call, const char *mode_name, struct perms *perms);
/* For a state that puts files in place with the modes that they have. */
bool arguments_check_no_mode(struct call *call);
/* What a key leads to in `data`, or a list for a list of keys. `kind` is Pillar or Grain, for the error. */
const struct value *arguments_look_up(struct call *call, const struct value *data, const char *kind,
                                      const struct value *keys, struct bytes delimiter);
/*
 * A template's variables. `context` replaces whole keys of `defaults`; both override the state's other
 * arguments and the accumulators of `path`.
 */
struct value *arguments_variables(struct call *call, const char *path, const char *source);
/* One source, rendered with `template` if that is given. `hash` may be NULL. */
struct value *arguments_render(struct call *call, const struct value *url, const char *hash,
                               const char *path);
/* `source` or `sources`, each rendered with `template`: a list of texts. */
struct value *arguments_sources(struct call *call, const char *path);
/* Makes the directory that `path` is to be in if `makedirs` says so, and fails if it is then missing. */
bool arguments_parent(struct call *call, const char *path, const struct perms *perms);
/* What is at `backupname` is removed first, so it must not be the path, or hold it. */
bool arguments_check_backupname(struct call *call, const char *path, const char *backup);

/* {name: [text]} of what file.accumulated has gathered for a file. */
NEVER_NULL struct value *accumulators_of(const struct call *call, const char *path);

/*
 * Applies the edit, or under test=True only tries it. The three comments are for a change, a pending change,
 * and no change.
 */
struct value *edit_as_state(struct edit *edit, const char *did, const char *would, const char *same);
/*
 * The diff, unless `show_changes` is false, or the file holds what a state of this run takes from the
 * pillar.
 */
NEVER_NULL const struct value *shown_diff(const struct call *call, const char *path,
                                          const struct value *diff);
/* The same for a state that may render its content, for which obfuscate_templates holds too. */
NEVER_NULL const struct value *shown_whole_diff(struct call *call, const char *path,
                                                const struct value *diff);
/*
 * Cuts from the error the lines that it quotes, if the file's content is from the pillar. Always returns
 * false.
 */
bool hide_quoted_lines(const struct call *call, const char *path);
