#include "system/archive/libarchive.h"

#include "common/base/library.h"

struct libarchive libarchive;

bool libarchive_load(struct error *err)
{
#define AS_ROW(name) {"archive_" #name, (void **)&libarchive.name},
    static const struct library_symbol symbols[] = {LIBARCHIVE_FUNCTIONS(AS_ROW)};

    return library_load("libarchive.so.13", symbols, COUNT_OF(symbols), err) ||
           error_prefix(err, "archives need libarchive");
}

const char *libarchive_reason(struct archive *handle)
{
    const char *reason = libarchive.error_string(handle);

    return reason ? reason : "the archive is damaged";
}
