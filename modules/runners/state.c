#include "modules/exec/support/watch.h"

static const struct function functions[] = {
    WATCH_FUNCTION("'master'"),
    {0},
};

const struct module runner_state = {"state", functions};
