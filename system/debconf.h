/* The debconf database: answers to Debian packages' questions. */
#pragma once

#include "system/tool.h"

/* NULL for a question that has no answer. */
const char *debconf_answer(struct call *call, const char *question);
/* Lines of "PACKAGE QUESTION TYPE ANSWER". They go through a pipe, since some are passwords. */
bool debconf_set_selections(struct call *call, const char *lines);
/* One such line, or NULL if an argument would break it. */
const char *debconf_selection(struct call *call, const char *package, const char *question, const char *type,
                              const char *answer);
