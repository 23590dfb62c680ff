/* The execution module file: paths and files on the minion. */
#include "modules/common/editors/editors.h"
#include "modules/exec/file/functions.h"
#include "system/file/backup.h"
#include "system/file/diff_ignore.h"
#include "system/file/path.h"

static size_t after_last_slash(struct bytes path)
{
    const char *slash = memrchr(path.data, '/', path.len);

    return slash ? (size_t)(slash - path.data) + 1 : 0;
}

static struct value *file_basename(struct call *call)
{
    struct bytes path = call_bytes(call, "path");

    return value_string(call->arena, bytes_from(path, after_last_slash(path)));
}

static struct value *file_dirname(struct call *call)
{
    struct bytes path = call_bytes(call, "path");
    size_t end = after_last_slash(path);
    size_t leading_slashes = strspn(path.data, "/");

    while (end > leading_slashes && path.data[end - 1] == '/')
        end--;
    return value_string(call->arena, bytes_slice(path, 0, end));
}

static struct value *file_join(struct call *call)
{
    const struct value *parts = call_value(call, "args");
    struct buffer path = {0};

    for (size_t i = 0; i < parts->count; i++) {
        const char *part = value_str(call->arena, parts->items[i]);

        if (*part == '/')
            path.len = 0;
        else if (path.len && path.data[path.len - 1] != '/')
            buffer_add_char(&path, '/');
        buffer_add_text(&path, part);
    }
    return value_from_buffer(call->arena, &path);
}

static struct value *file_normpath(struct call *call)
{
    return value_text(call->arena, path_normalized(call->arena, call_cstring(call, "path")));
}

#define PATH REQUIRED("path", PARAM_CSTRING)
#define FOLLOWS OPTIONAL("follow_symlinks", PARAM_BOOL, "True")
#define OWNER REQUIRED("user", PARAM_ANY), REQUIRED("group", PARAM_ANY)
/* clang-format off */
#define NEW_DIR                             \
    OPTIONAL("user", PARAM_ANY, "None"),    \
    OPTIONAL("group", PARAM_ANY, "None"),   \
    OPTIONAL("mode", PARAM_ANY, "None")
#define OF_TYPE(type) .data = &(const mode_t){type}
/* clang-format on */
#define BACKUP_ID REQUIRED("backup_id", PARAM_INT)

static const struct param path_params[] = {PATH, {0}};
static const struct param name_params[] = {REQUIRED("name", PARAM_CSTRING), {0}};
static const struct param stat_params[] = {PATH, FOLLOWS, {0}};
static const struct param lines_params[] = {PATH, VARARGS("lines"), OPTIONAL("args", PARAM_LIST, "[]"), {0}};
static const struct param find_params[] = {PATH,
                                           VARARGS("actions"),
                                           OPTIONAL("name", PARAM_STRING, "None"),
                                           OPTIONAL("iname", PARAM_CSTRING, "None"),
                                           OPTIONAL("regex", PARAM_CSTRING, "None"),
                                           OPTIONAL("iregex", PARAM_CSTRING, "None"),
                                           OPTIONAL("grep", PARAM_CSTRING, "None"),
                                           OPTIONAL("type", PARAM_CSTRING, "None"),
                                           OPTIONAL("owner", PARAM_ANY, "None"),
                                           OPTIONAL("group", PARAM_ANY, "None"),
                                           OPTIONAL("size", PARAM_CSTRING, "None"),
                                           OPTIONAL("mtime", PARAM_CSTRING, "None"),
                                           OPTIONAL("mindepth", PARAM_INT, "0"),
                                           OPTIONAL("maxdepth", PARAM_INT, "None"),
                                           OPTIONAL("print", PARAM_ANY, "None"),
                                           OPTIONAL("delete", PARAM_ANY, "None"),
                                           OPTIONAL("exec", PARAM_CSTRING, "None"),
                                           OPTIONAL("test", PARAM_BOOL, "False"),
                                           {0}};

static const struct function functions[] = {
    {"basename", file_basename, path_params, "Return what follows a path's last slash."},
    {"dirname", file_dirname, path_params, "Return what comes before a path's last slash."},
    {"join", file_join, PARAMS(VARARGS("args")),
     "Join the parts of a path. An absolute part starts it afresh."},
    {"normpath", file_normpath, path_params, "Return a path without ., .. and doubled slashes."},

    {"access", query_access, PARAMS(PATH, REQUIRED("mode", PARAM_CSTRING)),
     "Say whether a path exists (f), or can be read (r), written (w) or run (x)."},
    {"check_hash", query_check_hash, PARAMS(PATH, REQUIRED("file_hash", PARAM_CSTRING)),
     "Say whether a file has a hash."},
    {"directory_exists", query_has_type, path_params, "Say whether a path leads to a directory.",
     OF_TYPE(S_IFDIR)},
    {"diskusage", query_diskusage, path_params, "Count the bytes of the files in a directory."},
    {"file_exists", query_has_type, path_params, "Say whether a path leads to a regular file.",
     OF_TYPE(S_IFREG)},
    {"find", find_files, find_params,
     "List the paths under a directory that meet all the tests; or delete them, or run a command on each.",
     DELETES("")},
    {"get_gid", query_one_stat, stat_params, "Return the number of a file's group."},
    {"get_group", query_one_stat, stat_params, "Return a file's group."},
    {"get_hash", query_hash,
     PARAMS(PATH, OPTIONAL("form", PARAM_CSTRING, "'sha256'"), OPTIONAL("chunk_size", PARAM_INT, "65536")),
     "Return a file's hash."},
    {"get_mode", query_one_stat, stat_params, "Return a file's mode."},
    ALIAS("get_sum", "get_hash"),
    {"get_uid", query_one_stat, stat_params, "Return the number of a file's owner."},
    {"get_user", query_one_stat, stat_params, "Return a file's owner."},
    {"gid_to_group", query_convert_id, PARAMS(REQUIRED("gid", PARAM_ANY)), "Return a group's name."},
    {"group_to_gid", query_convert_id, PARAMS(REQUIRED("group", PARAM_ANY)), "Return a group's number."},
    {"is_blkdev", query_has_type, name_params, "Say whether a path leads to a block device.",
     OF_TYPE(S_IFBLK)},
    {"is_chrdev", query_has_type, name_params, "Say whether a path leads to a character device.",
     OF_TYPE(S_IFCHR)},
    {"is_fifo", query_has_type, name_params, "Say whether a path leads to a pipe.", OF_TYPE(S_IFIFO)},
    {"is_hardlink", query_is_hardlink, path_params, "Say whether a file has another name too."},
    {"is_link", query_is_link, PARAMS(PATH, OPTIONAL("nostat", PARAM_BOOL, "False")),
     "Say whether a path is a symbolic link."},
    {"path_exists_glob", query_glob_exists, path_params, "Say whether any path matches a glob."},
    {"readdir", query_readdir, path_params, "List the names in a directory."},
    {"readlink", query_readlink, PARAMS(PATH, OPTIONAL("canonicalize", PARAM_BOOL, "False")),
     "Return where a symbolic link points."},
    {"stats", query_stats, PARAMS(PATH, OPTIONAL("hash_type", PARAM_CSTRING, "None"), FOLLOWS),
     "Describe a file."},
    {"uid_to_user", query_convert_id, PARAMS(REQUIRED("uid", PARAM_ANY)), "Return a user's name."},
    {"user_to_uid", query_convert_id, PARAMS(REQUIRED("user", PARAM_ANY)), "Return a user's number."},

    {"chgrp", modify_chgrp, PARAMS(PATH, REQUIRED("group", PARAM_ANY)), "Change a file's group."},
    {"chown", modify_chown, PARAMS(PATH, OWNER), "Change a file's owner and group."},
    {"copy", modify_copy,
     PARAMS(REQUIRED("src", PARAM_CSTRING), REQUIRED("dst", PARAM_CSTRING),
            OPTIONAL("recurse", PARAM_BOOL, "False"), OPTIONAL("remove_existing", PARAM_BOOL, "False")),
     "Copy a file or a directory."},
    {"lchown", modify_chown, PARAMS(PATH, OWNER), "As chown, but of a link itself."},
    {"link", modify_link, PARAMS(REQUIRED("src", PARAM_CSTRING), PATH), "Make a hard link."},
    {"makedirs", modify_makedirs, PARAMS(PATH, NEW_DIR), "Make the directories that lead to a path."},
    {"mkdir", modify_mkdir, PARAMS(REQUIRED("dir_path", PARAM_CSTRING), NEW_DIR),
     "Make a directory, and those that lead to it."},
    {"move", modify_move,
     PARAMS(REQUIRED("src", PARAM_CSTRING), REQUIRED("dst", PARAM_CSTRING),
            OPTIONAL("disallow_copy_and_unlink", PARAM_BOOL, "False")),
     "Move a file or a directory, perhaps into a directory."},
    {"remove", modify_remove, PARAMS(PATH, OPTIONAL("force", PARAM_BOOL, "False")),
     "Remove a file, or a directory with all that is in it.", DELETES("")},
    {"rename", modify_move, PARAMS(REQUIRED("src", PARAM_CSTRING), REQUIRED("dst", PARAM_CSTRING)),
     "Give a file or a directory another path."},
    {"rmdir", modify_rmdir,
     PARAMS(PATH, OPTIONAL("recurse", PARAM_BOOL, "False"), OPTIONAL("verbose", PARAM_BOOL, "False"),
            OPTIONAL("older_than", PARAM_NUMBER, "None")),
     "Remove an empty directory, or with recurse all that are empty in it.", DELETES("")},
    {"set_mode", modify_set_mode, PARAMS(PATH, REQUIRED("mode", PARAM_CSTRING)), "Change a file's mode."},
    {"symlink", modify_symlink,
     PARAMS(REQUIRED("src", PARAM_CSTRING), PATH, OPTIONAL("force", PARAM_BOOL, "False"),
            OPTIONAL("atomic", PARAM_BOOL, "False"), FOLLOWS),
     "Make a symbolic link to src."},
    {"touch", modify_touch,
     PARAMS(REQUIRED("name", PARAM_CSTRING), OPTIONAL("atime", PARAM_INT, "None"),
            OPTIONAL("mtime", PARAM_INT, "None")),
     "Create a file, or set its times."},
    {"truncate", modify_truncate, PARAMS(PATH, REQUIRED("length", PARAM_INT)), "Cut a file to a length."},

    {"append", text_append, lines_params, "Append lines to a file."},
    {"blockreplace", text_blockreplace,
     PARAMS(PATH, BLOCK_PARAMS("False"), OPTIONAL("dry_run", PARAM_BOOL, "False")),
     "Replace what stands between two markers."},
    {"comment", text_comment, PARAMS(PATH, COMMENT_PARAMS, EDIT_BACKUP), "Comment out the lines that match."},
    {"contains", text_contains, PARAMS(PATH, REQUIRED("text", PARAM_STRING)),
     "Say whether a file holds some text."},
    {"contains_regex", text_contains_regex,
     PARAMS(PATH, REQUIRED("regex", PARAM_STRING), OPTIONAL("lchar", PARAM_CSTRING, "''")),
     "Say whether a line of a file matches."},
    {"get_diff", text_get_diff,
     PARAMS(REQUIRED("file1", PARAM_CSTRING), REQUIRED("file2", PARAM_CSTRING),
            OPTIONAL("saltenv", PARAM_CSTRING, "'base'"), OPTIONAL("show_filenames", PARAM_BOOL, "True"),
            OPTIONAL("show_changes", PARAM_BOOL, "True"), OPTIONAL("template", PARAM_BOOL, "False"),
            OPTIONAL("source_hash_file1", PARAM_CSTRING, "None"),
            OPTIONAL("source_hash_file2", PARAM_CSTRING, "None"), DIFF_IGNORE_PARAMS),
     "Return the difference between two files or URLs; with an ignore_* argument, after whether it counts."},
    {"grep", text_grep, PARAMS(PATH, REQUIRED("pattern", PARAM_CSTRING), VARARGS("opts")),
     "Run grep on a file."},
    {"line", text_line, PARAMS(PATH, LINE_EDIT_PARAMS), "Ensure, replace, delete or insert one line."},
    {"prepend", text_prepend, lines_params, "Add lines to the start of a file."},
    {"read", text_read, PARAMS(PATH, OPTIONAL("binary", PARAM_BOOL, "False")), "Return a file's content."},
    {"replace", text_replace,
     PARAMS(PATH, REPLACE_PARAMS, OPTIONAL("dry_run", PARAM_BOOL, "False"),
            OPTIONAL("search_only", PARAM_BOOL, "False"), OPTIONAL("preserve_inode", PARAM_BOOL, "True")),
     "Replace what a regular expression matches."},
    {"search", text_search,
     PARAMS(PATH, REQUIRED("pattern", PARAM_STRING), EDIT_FLAGS,
            OPTIONAL("ignore_if_missing", PARAM_BOOL, "False"), OPTIONAL("multiline", PARAM_BOOL, "False")),
     "Say whether a regular expression matches in a file."},
    {"uncomment", text_uncomment, PARAMS(PATH, COMMENT_PARAMS, EDIT_BACKUP),
     "Take the comment marks from the lines that match."},
    {"write", text_write, lines_params, "Make these the lines of a file."},

    {"delete_backup", backup_delete, PARAMS(PATH, BACKUP_ID), "Delete one of a file's backups."},
    {"list_backups", backup_list, PARAMS(PATH, OPTIONAL("limit", PARAM_INT, "None")),
     "List a file's backups, the latest first."},
    {"restore_backup", backup_restore, PARAMS(PATH, BACKUP_ID), "Put one of a file's backups in its place."},
    {0},
};

const struct module exec_file = {"file", functions};
