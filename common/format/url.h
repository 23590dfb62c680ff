/* Percent-encoding, as Python's urllib.parse does it. */
#pragma once

#include "common/value/value.h"

/* quote(), which keeps slashes; or for a query quote_plus(), which writes a space as +. */
void url_quote(struct buffer *out, struct bytes text, bool for_query);
/* urlencode() of a map. A list gives its key once for each item. */
struct bytes url_query(struct arena *arena, const struct value *fields);

/* unquote(). A NUL follows the result. */
struct bytes url_unquote(struct arena *arena, struct bytes text);
/* parse_qs() of a form's body, but a key that comes once has its text, not a list. */
NEVER_NULL struct value *url_read_form(struct arena *arena, struct bytes form);
