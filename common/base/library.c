#include "common/base/library.h"

#include <dlfcn.h>

bool library_load(const char *file, const struct library_symbol *symbols, size_t count, struct error *err)
{
    if (*symbols[count - 1].address)
        return true;

    void *library = dlopen(file, RTLD_NOW);

    for (size_t i = 0; i < count; i++) {
        *symbols[i].address = library ? dlsym(library, symbols[i].name) : NULL;
        if (!*symbols[i].address)
            return error_set(err, "%s", dlerror());
    }
    return true;
}
