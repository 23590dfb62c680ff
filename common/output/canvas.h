/* The buffer that outputters write to, with colours and escaping. */
#pragma once

#include "common/output/output.h"

/* Salt's colours, as the parameters of a terminal's escape sequence. */
#define COLOR_RED "0;31"
#define COLOR_GREEN "0;32"
#define COLOR_BLUE "0;34"
#define COLOR_MAGENTA "0;35"
#define COLOR_CYAN "0;36"
#define COLOR_LIGHT_GRAY "0;37"
#define COLOR_DARK_GRAY "0;1;30"
#define COLOR_LIGHT_RED "0;1;31"
#define COLOR_LIGHT_GREEN "0;1;32"
#define COLOR_LIGHT_YELLOW "0;1;33"
#define COLOR_LIGHT_BLUE "0;1;34"
#define COLOR_LIGHT_MAGENTA "0;1;35"
#define COLOR_WHITE "0;1;37"

/* Where a buffer is flushed to once it has grown long. */
struct canvas_sink {
    struct buffer *buffer;
    void (*write)(const void *context, struct bytes piece);
    const void *context;
    size_t written;
    size_t held; /* what stayed in the buffer the last time */
};

struct canvas {
    struct buffer *out;
    struct arena *scratch;
    const struct output_style *style;
    struct error *err;
    struct canvas_sink *sink; /* or NULL */
};

/* For what another canvas has drawn. */
void canvas_add(struct canvas *canvas, struct bytes drawn);
/* All data goes through here, so that none of it can drive a terminal. */
void canvas_text(struct canvas *canvas, struct bytes text);
/* One line: the indent, `text` in `color`, then `suffix`. Escape characters go even without a terminal. */
void canvas_line(struct canvas *canvas, size_t indent, const char *color, struct bytes text,
                 const char *suffix);

/* As Python's str(), from the scratch arena. */
struct bytes canvas_str(struct canvas *canvas, const struct value *value);
/* --out-indent as a number, or `fallback` if it was not given. */
bool canvas_indent(struct canvas *canvas, int fallback, int *indent);

/* The outputters that have a file of their own. Data of a shape that one cannot show is shown nested. */
bool draw_nested(struct canvas *canvas, const struct value *data);
bool draw_nested_at(struct canvas *canvas, const struct value *data, size_t indent);
bool draw_highstate(struct canvas *canvas, const struct value *data);
bool draw_keys(struct canvas *canvas, const struct value *data);
bool draw_pprint(struct canvas *canvas, const struct value *data);
bool draw_table(struct canvas *canvas, const struct value *data);
