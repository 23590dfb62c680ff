/* Reading an archive's members, one after another. */
#pragma once

#include <sys/stat.h>

#include "common/base/error.h"
#include "common/value/value.h"

enum archive_format {
    FORMAT_TAR,
    FORMAT_ZIP,
    FORMAT_RAR,
};

struct archive_file {
    const char *path;
    enum archive_format format;
    const char *password;             /* or NULL */
    const struct value *decompressor; /* the words of a command, for a tar file that cannot be read without */
};

struct archive_member {
    const char *name;   /* a directory's ends with a slash */
    const char *target; /* of a link; otherwise NULL */
    bool is_hard_link;
    bool is_encrypted;
    bool has_mode;
    struct stat status; /* its type, mode, owner, size and time */
    const char *user;   /* either may be NULL */
    const char *group;
};

struct reader;

/*
 * A member's name within the destination: normalized, and without a leading slash, as tar and unzip take it.
 */
NEVER_NULL const char *member_path(struct arena *arena, const char *name);

/* `name` is tar, zip or rar; or NULL, to go by the end of `url`. */
bool archive_format_of(struct arena *arena, const char *name, const char *url, enum archive_format *format,
                       struct error *err);

/* It is closed with the arena, which the members' texts come from too. */
struct reader *reader_open(struct arena *arena, const struct archive_file *file, struct error *err);
/* After the last member, `name` is NULL. */
bool reader_next(struct reader *reader, struct archive_member *member, struct error *err);
/* The latest member's content, with its holes. If `fd` is -1, it is only checked. */
bool reader_copy(struct reader *reader, int fd, struct error *err);
