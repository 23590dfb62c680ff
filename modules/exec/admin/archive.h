/* Tar and zip files, through tar and unzip, which refuse a member that would leave the destination. */
#pragma once

#include "modules/exec/admin/tool.h"

struct archive {
    const char *path;
    bool is_zip;
    const struct value *options; /* further words for the program */
    const char *password;
};

/* `format` is tar or zip; or NULL, to go by the end of `name`. `options` is text, and may be NULL. */
bool archive_describe(struct call *call, const char *name, const char *format, const char *options,
                      struct archive *archive);
/* As they would be after extraction. A folder's name ends with a slash. */
struct value *archive_members(struct call *call, const struct archive *archive);
bool archive_extract(struct call *call, const struct archive *archive, const char *folder);
