#include "system/archive/reader.h"

#include <strings.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/file.h"
#include "common/base/utf8.h"
#include "system/archive/libarchive.h"
#include "system/archive/zip_directory.h"
#include "system/file/path.h"
#include "system/tool.h"

enum {
    BLOCK_SIZE = 64 * 1024,
};

static const char *const format_names[] = {[FORMAT_TAR] = "tar", [FORMAT_ZIP] = "zip", [FORMAT_RAR] = "rar"};

struct reader {
    struct arena *arena;
    enum archive_format format;
    struct archive *handle;
    struct zip_directory zip;
    gzFile gzip; /* or NULL */
    char *block;
    size_t count; /* of the members so far */
    off_t size;   /* of the latest, if it may end in a hole */
};

const char *member_path(struct arena *arena, const char *name)
{
    return path_normalized(arena, name + strspn(name, "/"));
}

bool archive_format_of(struct arena *arena, const char *name, const char *url, enum archive_format *format,
                       struct error *err)
{
    static const char *const tar_endings[] = {".tar.gz", ".tgz", ".tar.bz2",  ".tbz",  ".tbz2",    ".tar.xz",
                                              ".txz",    ".tlz", ".tar.lzma", ".tzst", ".tar.zst", ".tar.lz"};
    const char *path =
        utf8_lowered(arena, (struct bytes){url, strstr(url, "://") ? strcspn(url, "?#") : strlen(url)}).data;
    const char *guess = strrchr(path, '.') ? strrchr(path, '.') + 1 : "";

    for (size_t i = 0; i < COUNT_OF(tar_endings); i++)
        guess = str_ends(path, tar_endings[i]) ? "tar" : guess;
    for (size_t i = 0; i < COUNT_OF(format_names); i++) {
        *format = (enum archive_format)i;
        if (strcasecmp(name ? name : guess, format_names[i]) == 0)
            return true;
    }
    return name ? error_set(err, "Invalid archive_format '%s': it is one of tar, zip and rar", name)
                : error_set(
                      err,
                      "The name does not show the archive's format. Set archive_format to tar, zip or rar");
}

static void close_handle(void *handle)
{
    libarchive.read_free(handle);
}

static struct archive *new_handle(struct arena *arena, const struct archive_file *file)
{
    struct archive *handle = libarchive.read_new();

    if (!handle)
        out_of_memory();
    arena_defer(arena, close_handle, handle);
    if (file->format == FORMAT_TAR) {
        libarchive.read_support_filter_all(handle);
        libarchive.read_support_format_tar(handle);
    } else if (file->format == FORMAT_ZIP) {
        libarchive.read_support_format_zip_seekable(handle);
    } else {
        libarchive.read_support_format_rar(handle);
        libarchive.read_support_format_rar5(handle);
    }
    if (file->password)
        libarchive.read_add_passphrase(handle, file->password);
    return handle;
}

static void close_gzip(void *gzip)
{
    gzclose(gzip);
}

static la_ssize_t read_gzip(struct archive *handle, void *argument, const void **data)
{
    struct reader *reader = argument;
    int got = gzread(reader->gzip, reader->block, BLOCK_SIZE);
    int code = Z_OK;
    const char *reason = gzerror(reader->gzip, &code);

    *data = reader->block;
    if (code == Z_OK)
        return got;
    libarchive.set_error(handle, code, "%s", reason);
    return -1;
}

/* libarchive never looks at gzip's CRC, so zlib reads that format. */
static bool open_file(struct reader *reader, const char *path)
{
    gzFile gzip = reader->format == FORMAT_TAR ? gzopen(path, "rbe") : NULL;

    if (gzip) {
        arena_defer(reader->arena, close_gzip, gzip);
        gzbuffer(gzip, BLOCK_SIZE);
    }
    if (!gzip || gzdirect(gzip))
        return libarchive.read_open_filename(reader->handle, path, BLOCK_SIZE) == ARCHIVE_OK;
    reader->gzip = gzip;
    reader->block = arena_alloc(reader->arena, BLOCK_SIZE);
    return libarchive.read_open(reader->handle, reader, NULL, read_gzip, NULL) == ARCHIVE_OK;
}

/* The CRC comes after the tar file's own end. */
static bool read_to_end(struct reader *reader, struct error *err)
{
    const void *data;
    la_ssize_t got = reader->gzip ? 1 : 0;

    while (got > 0)
        got = read_gzip(reader->handle, reader, &data);
    return got == 0 || error_set(err, "%s", libarchive_reason(reader->handle));
}

static bool open_decompressed(struct reader *reader, const struct archive_file *file, struct error *err)
{
    const struct value *words = STRLIST_ADD(value_copy(reader->arena, file->decompressor), file->path);
    struct bytes plain;

    if (!process_output(reader->arena, &(struct process_spec){process_argv(reader->arena, words)}, &plain,
                        err))
        return false;
    reader->gzip = NULL;
    reader->handle = new_handle(reader->arena, file);
    return libarchive.read_open_memory(reader->handle, plain.data, plain.len) == ARCHIVE_OK ||
           error_set(err, "%s", libarchive_reason(reader->handle));
}

struct reader *reader_open(struct arena *arena, const struct archive_file *file, struct error *err)
{
    struct reader *reader = arena_alloc(arena, sizeof *reader);

    if (!libarchive_load(err))
        return NULL;
    *reader = (struct reader){arena, file->format, new_handle(arena, file)};
    if (file->format == FORMAT_ZIP && !zip_directory_read(arena, file->path, &reader->zip, err))
        return NULL;
    if ((file->format == FORMAT_ZIP && !reader->zip.count) || open_file(reader, file->path))
        return reader;
    if (value_truthy(file->decompressor))
        return open_decompressed(reader, file, err) ? reader : NULL;
    error_format(err, "it is not a %s file that can be read: %s", format_names[file->format],
                 libarchive_reason(reader->handle));
    return NULL;
}

static const char *kept(struct arena *arena, const char *text)
{
    return text && *text ? arena_copy(arena, bytes_of(text)) : NULL;
}

/*
 * In the C locale libarchive warns that it cannot convert a tar file's name, and gives the bytes as they are,
 * which is what is wanted. Only rar, whose names are UTF-16, needs a conversion.
 */
static int read_header(struct reader *reader, struct archive_member *member)
{
    locale_t before = uselocale(reader->format == FORMAT_RAR ? utf8_locale() : (locale_t)0);
    struct archive_entry *entry = NULL;
    int status = libarchive.read_next_header(reader->handle, &entry);

    if (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
        const char *hard = kept(reader->arena, libarchive.entry_hardlink(entry));

        *member = (struct archive_member){
            .name = kept(reader->arena, libarchive.entry_pathname(entry)),
            .target = hard ? hard : kept(reader->arena, libarchive.entry_symlink(entry)),
            .is_hard_link = hard != NULL,
            .is_encrypted = libarchive.entry_is_encrypted(entry),
            .has_mode = true,
            .status = *libarchive.entry_stat(entry),
            .user = kept(reader->arena, libarchive.entry_uname(entry)),
            .group = kept(reader->arena, libarchive.entry_gname(entry)),
        };
    }
    uselocale(before);
    return status;
}

static bool correct_from_directory(const struct zip_entry *entry, struct archive_member *member,
                                   struct error *err)
{
    mode_t type = str_ends(entry->name, "/") ? S_IFDIR : member->status.st_mode & S_IFMT;

    member->name = entry->name;
    member->has_mode = entry->mode != -1;
    member->status.st_mode = type | (member->has_mode ? (mode_t)entry->mode : 0);
    /* libarchive would give no content for it. */
    return S_ISDIR(type) || S_ISLNK(type) || S_ISREG(type) ||
           error_set(err, "%s is of an unknown type", entry->name);
}

bool reader_next(struct reader *reader, struct archive_member *member, struct error *err)
{
    bool is_zip = reader->format == FORMAT_ZIP;

    *member = (struct archive_member){0};

    int status = is_zip && !reader->zip.count ? ARCHIVE_EOF : read_header(reader, member);

    if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF)
        return error_set(err, "%s", libarchive_reason(reader->handle));
    if (is_zip && (status == ARCHIVE_EOF) != (reader->count == reader->zip.count))
        return error_set(err, "its directory does not agree with its members");
    if (status == ARCHIVE_EOF)
        return read_to_end(reader, err);
    if (is_zip && !correct_from_directory(&reader->zip.entries[reader->count], member, err))
        return false;
    reader->count++;
    reader->size = reader->format == FORMAT_TAR ? member->status.st_size : 0;
    if (!member->name)
        return error_set(err, "member %zu has no name that can be read", reader->count);
    if (S_ISLNK(member->status.st_mode) && (!member->target || member->is_encrypted))
        return error_set(err, "the target of the link %s cannot be read", member->name);
    if (S_ISDIR(member->status.st_mode) && !str_ends(member->name, "/"))
        member->name = arena_printf(reader->arena, "%s/", member->name);
    return true;
}

bool reader_copy(struct reader *reader, int fd, struct error *err)
{
    off_t written = 0;

    for (;;) {
        const void *data = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        int status = libarchive.read_data_block(reader->handle, &data, &size, &offset);

        if (status == ARCHIVE_EOF)
            return fd == -1 || written >= reader->size || ftruncate(fd, reader->size) == 0 ||
                   error_errno(err, "cannot write it");
        if (status != ARCHIVE_OK) /* a wrong CRC is only a warning to libarchive */
            return error_set(err, "%s", libarchive_reason(reader->handle));
        if (fd == -1 || !size)
            continue;
        if ((offset != written && lseek(fd, offset, SEEK_SET) == -1) ||
            !write_all(fd, (struct bytes){data, size}))
            return error_errno(err, "cannot write it");
        written = offset + (off_t)size;
    }
}
