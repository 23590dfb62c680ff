/* list_options master|minion: prints that role's rows of the option table as JSON, for the manual pages. */
#include <stdio.h>
#include <stdlib.h>

#include "common/config/option.h"
#include "common/output/output.h"

int main(int argc, char **argv)
{
    enum role role = argc > 1 && strcmp(argv[1], role_name(ROLE_MINION)) == 0 ? ROLE_MINION : ROLE_MASTER;
    struct arena *arena = arena_new();
    struct value *rows = value_list(arena);
    struct buffer text = {0};
    struct error err;

    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!row->defaults[role])
            continue;

        struct value *shown = value_map(arena);

        map_set_text(shown, "name", row->name);
        map_set_text(shown, "default", row->defaults[role]);
        map_set_text(shown, "choices", row->choices ? row->choices : "");
        map_set_text(shown, "help", row->help);
        map_set(shown, "at_start", value_bool(row->flags & AT_START));
        list_append(rows, shown);
    }

    bool ok = output_render(&text, "json", rows, &(struct output_style){0}, &err) &&
              fwrite(text.data, 1, text.len, stdout) == text.len;

    buffer_free(&text);
    arena_free(arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
