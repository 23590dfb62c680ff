/* The functions of the execution module file, by the file that holds them. */
#pragma once

#include "common/registry/module.h"

typedef struct value *file_function(struct call *call);

/* facts.c */
file_function facts_has_type, facts_is_link, facts_is_hardlink, facts_access, facts_stats, facts_one_stat,
    facts_hash, facts_check_hash, facts_readlink, facts_readdir, facts_glob_exists, facts_diskusage,
    facts_convert_id;
/* actions.c */
file_function action_touch, action_mkdir, action_makedirs, action_remove, action_rmdir, action_copy,
    action_move, action_symlink, action_link, action_chown, action_chgrp, action_set_mode, action_truncate;
/* texts.c */
file_function text_read, text_write, text_append, text_prepend, text_search, text_contains,
    text_contains_regex, text_replace, text_line, text_blockreplace, text_comment, text_uncomment,
    text_get_diff, text_grep;
/* find.c */
file_function find_files;
