#include "transport/ipc/refusal.h"

#include <string.h>

#include "common/base/alloc.h"

static const struct refusal_kind {
    enum refusal code;
    const char *name;
    const char *prefix; /* or NULL */
} kinds[] = {
    {REFUSAL_NOT_AUTHENTICATED, "not_authenticated", "Authentication failed"},
    {REFUSAL_NOT_AUTHORIZED, "not_authorized", "Authorization failed"},
    {REFUSAL_UNAVAILABLE, "unavailable"},
};

static const struct refusal_kind *find(int code)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if ((int)kinds[i].code == code)
            return &kinds[i];
    }
    return NULL;
}

const char *refusal_name(int code)
{
    const struct refusal_kind *kind = find(code);

    return kind ? kind->name : NULL;
}

int refusal_from_name(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(kinds); i++) {
        if (strcmp(kinds[i].name, name) == 0)
            return kinds[i].code;
    }
    return 0;
}

void refusal_format(struct error *err, enum refusal code, const char *format, ...)
{
    const struct refusal_kind *kind = find(code);
    va_list arguments;

    va_start(arguments, format);
    error_vformat(err, format, arguments);
    va_end(arguments);
    if (kind && kind->prefix)
        error_format_prefix(err, "%s", kind->prefix);
    err->code = code;
}
