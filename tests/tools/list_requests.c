/* Prints the master's table of requests, for tests that must try every row: CMD SENDER FIELD:TYPE... */
#include <stdio.h>
#include <stdlib.h>

#include "workers/request/table.h"

static const char *const senders[] = {
    [SENDER_ANYONE] = "anyone",     [SENDER_CALLER] = "caller", [SENDER_LOCAL] = "local",
    [SENDER_ANY_MINION] = "minion", [SENDER_MINION] = "minion",
};

static const char *const types[] = {
    [FIELD_ANY] = "any",   [FIELD_TEXT] = "text", [FIELD_STRING] = "text", [FIELD_INT] = "int",
    [FIELD_LIST] = "list", [FIELD_MAP] = "map",   [FIELD_JID] = "jid",
};

int main(void)
{
    for (size_t i = 0; request_parts[i]; i++) {
        for (const struct request_kind *kind = request_parts[i]; kind->cmd; kind++) {
            printf("%s %s", kind->cmd, senders[kind->sender]);
            for (const struct request_field *field = kind->fields; field->name; field++)
                printf(" %s:%s", field->name, types[field->type]);
            putchar('\n');
        }
    }
    return EXIT_SUCCESS;
}
