/* The state of one compilation of a pillar, which its sources share. */
#pragma once

#include "common/value/merge.h"
#include "pillar/request.h"

struct compiler {
    struct arena *arena;
    struct pillar_request request; /* with the master's own saltenv and pillarenv where it names none */
    struct config config;          /* this machine's, with the minion's id */
    struct host host;
    /* What top files and selectors see: host.pillar, as it would be without the request's own additions. */
    struct value *pillar_to_match;
    bool has_environments; /* some source is divided into them */
    bool has_pillarenv;    /* some source has the one that is named */
    struct merge_options merging;
    struct value *errors;
    size_t files_rendered;
    struct value *origins; /* for pillar_origins; otherwise NULL */
};

NEVER_NULL struct compiler *compiler_new(struct arena *arena, const struct config *config,
                                         const struct registry *functions,
                                         const struct pillar_request *request);

/* The names of the node groups that the minion is in. */
struct value *compiler_nodegroups(const struct compiler *compiler, struct error *err);

/* Notes that a source is divided into environments, and whether it has the pillarenv. */
void compiler_note_environments(struct compiler *compiler, bool has_pillarenv);

/* For a fault whose description holds nothing from a file. */
void compiler_report(struct compiler *compiler, const char *format, ...) PRINTF_LIKE(2, 3);
/* Says that `what` failed. `cause` may show anyone's secrets, so it usually goes to the log alone. */
void compiler_report_cause(struct compiler *compiler, const char *what, const struct error *cause);

struct pillar_origin {
    const char *name;    /* of an SLS file or an ext_pillar */
    const char *saltenv; /* NULL for an ext_pillar, as are the next two */
    const char *path;
    struct bytes text;
    const char *mount; /* the key under which an include puts it, with a colon after it; or NULL */
};

/* Notes that `data` is about to be merged, if anyone wants to know. */
void compiler_note_origin(struct compiler *compiler, const struct pillar_origin *origin,
                          const struct value *data);
