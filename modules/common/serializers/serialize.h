/* The serializers: data to text and back, as with Salt's of the same names. */
#pragma once

#include "common/registry/module.h"

struct serializer_job {
    struct arena *arena;
    const struct value *options; /* a map of the keywords that Python's own reader or writer takes */
    /* NULL; or a map (common/format/spelling.h), if what is read is to be changed and written back. */
    struct value *spellings;
    struct error *err;
};

/* Case does not count. */
bool serializer_exists(const char *name);
/* Without a last newline, unless the format itself has one. */
struct value *serializer_write(const char *name, const struct serializer_job *job, const struct value *data);
/* `source` names the text in errors. */
struct value *serializer_read(const char *name, const struct serializer_job *job, struct bytes text,
                              const char *source);
