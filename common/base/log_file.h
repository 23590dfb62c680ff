/* Appending to a log file that many processes write, and rotating it. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

/* With either at 0, the file just grows. */
struct log_rotation {
    size_t max_bytes;
    size_t backup_count;
};

bool log_file_check(const char *path, struct error *err);
/* A line that cannot be written is lost, as there is nowhere to say so. */
void log_file_append(const char *path, struct log_rotation rotation, struct bytes line);
