/* brine-key's actions. Each ends the program on failure. */
#pragma once

#include "cli/common/report.h"
#include "store/pki/keyring.h"

/* As keyring_select. `patterns` are globs, separated by commas, or NULL. */
NEVER_NULL struct value *key_select(const struct command *command, unsigned states, const char *patterns);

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

/* wheel.c: for a caller who has entered the gate. Calls key.NAME, with `match` unless that is NULL. */
NEVER_NULL struct value *key_ask_wheel(const struct command *command, const char *name,
                                       const struct value *match, struct value *keywords);
NEVER_NULL struct value *key_select_by_wheel(const struct command *command, unsigned states,
                                             const struct value *globs);
