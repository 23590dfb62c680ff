/* The functions of the execution module file, by the file that holds them. */
#pragma once

#include "common/registry/module.h"

typedef struct value *file_function(struct call *call);

/* query.c */
file_function query_has_type, query_is_link, query_is_hardlink, query_access, query_stats, query_one_stat,
    query_hash, query_check_hash, query_readlink, query_readdir, query_glob_exists, query_diskusage,
    query_convert_id;
/* modify.c */
file_function modify_touch, modify_mkdir, modify_makedirs, modify_remove, modify_rmdir, modify_copy,
    modify_move, modify_symlink, modify_link, modify_chown, modify_chgrp, modify_set_mode, modify_truncate;
/* text.c */
file_function text_read, text_write, text_append, text_prepend, text_search, text_contains,
    text_contains_regex, text_replace, text_line, text_blockreplace, text_comment, text_uncomment,
    text_get_diff, text_grep;
/* find.c */
file_function find_files;
