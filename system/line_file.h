/* A configuration file that is edited line by line. The other lines keep their bytes.  */
#pragma once

#include "common/base/error.h"
#include "common/registry/call.h"
#include "common/value/strlist.h"
#include "system/field.h"

struct line_file {
    struct arena *arena;
    const char *path;
    struct value *lines; /* without their endings */
    const struct value *as_loaded;
    bool has_bom;
    bool has_crlf;
    bool lacks_last_newline;
    const char *encoding; /* in which it is saved, or NULL */
};

/* A missing file has no lines. */
struct line_file *line_file_load(struct arena *arena, const char *path, struct error *err);
NEVER_NULL struct line_file *line_file_parse(struct arena *arena, const char *path, struct bytes content);

/* Without the white space at its ends. */
NEVER_NULL const char *line_file_line(const struct line_file *file, size_t number);
/* As line_file_line, and without a comment that starts with "#". */
NEVER_NULL const char *line_file_code(const struct line_file *file, size_t number);
void line_file_set(struct line_file *file, size_t number, const char *line);
void line_file_insert(struct line_file *file, size_t number, const char *line);
void line_file_append(struct line_file *file, const char *line);
/* The lines from `first` up to `end`. */
void line_file_remove(struct line_file *file, size_t first, size_t end);

bool line_file_changed(const struct line_file *file);
/* Fails if a line holds a line break, by which a value would add lines of its own. */
bool line_file_render(const struct line_file *file, struct bytes *content, struct error *err);
/* Does nothing unless it changed. Missing directories are made, and backup_mode holds. */
bool line_file_save(struct call *call, const struct line_file *file);
