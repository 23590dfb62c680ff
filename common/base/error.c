#include "common/base/error.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/base/redact.h"

void error_vformat(struct error *err, const char *format, va_list arguments)
{
    char text[sizeof err->text]; /* an argument may be the old text */
    struct buffer redacted = {0};

    vsnprintf(text, sizeof text, format, arguments);
    if (redact_urls(&redacted, bytes_of(text)))
        snprintf(err->text, sizeof err->text, "%.*s", BYTES_ARGS(buffer_bytes(&redacted)));
    else
        strlcpy(err->text, text, sizeof err->text);
    buffer_free(&redacted);
    err->code = 0;
}

static void add_cause(struct error *err, const char *cause, int code)
{
    strlcat(err->text, ": ", sizeof err->text);
    strlcat(err->text, cause, sizeof err->text);
    err->code = code;
}

void error_format(struct error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    error_vformat(err, format, arguments);
    va_end(arguments);
}

void error_format_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    va_list arguments;

    va_start(arguments, format);
    error_vformat(err, format, arguments);
    va_end(arguments);
    add_cause(err, strerror(code), code);
}

void error_format_prefix(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    va_list arguments;

    va_start(arguments, format);
    error_vformat(err, format, arguments);
    va_end(arguments);
    add_cause(err, cause.text, cause.code);
}
