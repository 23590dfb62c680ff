/* Data to text and back, with the argument `serializer`: yaml, json or msgpack. */
#pragma once

#include "common/registry/module.h"

/* clang-format off */
/* The keywords of Python's yaml.dump and json.dumps. */
#define SERIALIZE_OPTIONS                                   \
    KEYWORDS_ONLY,                                          \
    OPTIONAL("indent", PARAM_INT, "None"),                  \
    OPTIONAL("sort_keys", PARAM_BOOL, "None"),              \
    OPTIONAL("default_flow_style", PARAM_BOOL, "None"),     \
    OPTIONAL("default_style", PARAM_CSTRING, "None"),       \
    OPTIONAL("allow_unicode", PARAM_BOOL, "False"),         \
    OPTIONAL("width", PARAM_INT, "None"),                   \
    OPTIONAL("explicit_start", PARAM_BOOL, "False"),        \
    OPTIONAL("explicit_end", PARAM_BOOL, "False"),          \
    OPTIONAL("ensure_ascii", PARAM_BOOL, "False"),          \
    OPTIONAL("separators", PARAM_LIST, "None")
/* clang-format on */

struct value *serialize_write(struct call *call);
struct value *serialize_read(struct call *call);
/* Case does not count. */
bool serializer_exists(const char *name);
