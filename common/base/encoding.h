/* Between UTF-8 and another encoding, which is named as Python names it: latin-1, iso8859_15, utf-8-sig. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/*
 * Each replaces `*text`. `errors` says what becomes of a character that cannot be converted: strict (or
 * NULL), ignore, replace, backslashreplace, xmlcharrefreplace, or surrogateescape, which lets stray bytes
 * through.
 */
bool encoding_decode(struct arena *arena, struct bytes *text, const char *encoding, const char *errors,
                     struct error *err);
bool encoding_encode(struct arena *arena, struct bytes *text, const char *encoding, const char *errors,
                     struct error *err);

/*
 * For editing `raw`: the encoding to use in place of utf-16, utf-32 or utf-8-sig, under which its byte order
 * stays, and its mark is read and written as the character U+FEFF. Any other is returned as it is.
 */
const char *encoding_for_editing(struct arena *arena, const char *encoding, struct bytes raw);
