/* INI files as Python's configparser reads and writes them: {section: {option: text}}. */
#pragma once

#include "modules/common/serializers/serialize.h"

bool configparser_write(const struct serializer_job *job, struct buffer *out, const struct value *data);
/* With `spellings`, DEFAULT stays a section of its own, and %(name)s stays as it is. */
struct value *configparser_read(const struct serializer_job *job, struct bytes text, const char *source);
/* The data as it would be read back: with options in lower case, and all as text. */
struct value *configparser_normalized(const struct serializer_job *job, const struct value *data);
