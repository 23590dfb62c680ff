/*
 * libarchive, loaded on first use. Linking it, and the compressors that it brings, would slow every
 * program's start.
 */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "common/base/error.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(EACH) \
    EACH(read_new) EACH(read_free) EACH(read_support_filter_all) EACH(read_support_format_tar) \
    EACH(read_support_format_zip_seekable) EACH(read_support_format_rar) EACH(read_support_format_rar5) \
    EACH(read_add_passphrase) EACH(read_open_filename) EACH(read_open_memory) EACH(read_open) \
    EACH(read_next_header) EACH(read_data_block) EACH(set_error) \
    EACH(error_string) EACH(entry_pathname) EACH(entry_hardlink) EACH(entry_symlink) \
    EACH(entry_stat) EACH(entry_uname) EACH(entry_gname) EACH(entry_is_encrypted) EACH(entry_new) \
    EACH(entry_free) EACH(entry_copy_stat) EACH(entry_copy_pathname) EACH(write_new) EACH(write_free) \
    EACH(write_set_format_zip) EACH(write_set_bytes_in_last_block) EACH(write_open) EACH(write_header) \
    EACH(write_data) EACH(write_close)
/* clang-format on */

#define LIBARCHIVE_FIELD(name) __typeof__(archive_##name) *(name);

extern struct libarchive {
    LIBARCHIVE_FUNCTIONS(LIBARCHIVE_FIELD)
} libarchive;

bool libarchive_load(struct error *err);
const char *libarchive_reason(struct archive *handle);
