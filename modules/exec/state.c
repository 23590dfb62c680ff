#include "modules/exec/support/watch.h"

static const struct function functions[] = {
    WATCH_FUNCTION("'minion'"),
    {0},
};

const struct module exec_state = {"state", functions};
