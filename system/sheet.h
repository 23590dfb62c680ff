/* A configuration file that is edited line by line. The other lines keep their bytes. */
#pragma once

#include "common/base/error.h"
#include "common/registry/call.h"
#include "common/value/strlist.h"
#include "system/field.h"

struct sheet {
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
struct sheet *sheet_load(struct arena *arena, const char *path, struct error *err);
NEVER_NULL struct sheet *sheet_parse(struct arena *arena, const char *path, struct bytes content);

/* Without the white space at its ends. */
NEVER_NULL const char *sheet_line(const struct sheet *sheet, size_t number);
/* As sheet_line, and without a comment that starts with "#". */
NEVER_NULL const char *sheet_code(const struct sheet *sheet, size_t number);
void sheet_set(struct sheet *sheet, size_t number, const char *line);
void sheet_insert(struct sheet *sheet, size_t number, const char *line);
void sheet_append(struct sheet *sheet, const char *line);
/* The lines from `first` up to `end`. */
void sheet_remove(struct sheet *sheet, size_t first, size_t end);

bool sheet_changed(const struct sheet *sheet);
/* Fails if a line holds a line break, by which a value would add lines of its own. */
bool sheet_render(const struct sheet *sheet, struct bytes *content, struct error *err);
/* Does nothing unless it changed. Missing folders are made, and backup_mode holds. */
bool sheet_save(struct call *call, const struct sheet *sheet);
