/* Compiling a minion's pillar. */
#pragma once

#include "pillar/request.h"

/*
 * From this machine's pillar_roots and ext_pillar; templates may call `functions`. What fails is logged, and
 * listed under the key _errors.
 */
NEVER_NULL struct value *pillar_compile(struct arena *arena, const struct config *config,
                                        const struct registry *functions,
                                        const struct pillar_request *request);

/*
 * The same, and the list `origins` gains what was merged, in order: {sls, saltenv, file, text, mount, data}
 * for a file, and {ext_pillar, mount, data} for the rest.
 */
NEVER_NULL struct value *pillar_origins(struct arena *arena, const struct config *config,
                                        const struct registry *functions,
                                        const struct pillar_request *request, struct value *origins);

/* The merged top files of pillar_roots, or else the list of errors. */
NEVER_NULL struct value *pillar_top(struct arena *arena, const struct config *config,
                                    const struct registry *functions, const struct pillar_request *request);

/* Fails with what is under _errors. */
bool pillar_is_whole(const struct value *pillar, struct error *err);

/*
 * Beside _errors, in a Brine master's answer to a request that has this key: the last pillar that was whole.
 */
#define PILLAR_LAST_GOOD "_last_good"

/* From the host's master, or else compiled here. It fails only if the master gives no pillar. */
struct value *pillar_fetch(struct arena *arena, const struct host *host, const struct pillar_request *request,
                           struct error *err);
