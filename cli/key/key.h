/* What brine-key does. Each action ends the program on failure. */
#pragma once

#include "cli/common/report.h"
#include "store/keys.h"

#define KEY_BIT(state) (1U << (state))
#define ALL_KEY_STATES (KEY_BIT(KEY_STATE_COUNT) - 1)

/* {folder: [ids]} of those states. `patterns` are globs, separated by commas; with them, empty folders are
 * left out. */
struct value *key_select(const struct command *command, unsigned states, const char *patterns);

/* show.c. The argument is a state's name, or patterns. */
void key_list(const struct report *report, const char *which);
void key_print(const struct report *report, const char *patterns);
void key_finger(const struct report *report, const char *patterns);

/* change.c */
void key_accept(const struct report *report, const char *patterns);
void key_reject(const struct report *report, const char *patterns);
void key_delete(const struct report *report, const char *patterns);

/* generate.c */
void key_generate(const struct report *report, const char *name);
void key_sign_master(const struct report *report, const char *unused);
