/* A file's flags, as chattr has them, and its SELinux context. */
#pragma once

#include "common/registry/call.h"

/*
 * Each adds the differences to `changes`, and unless `test` corrects them. `letters` are all the flags that
 * the file is to have; `context` is a map with any of seuser, serole, setype and serange.
 */
bool attributes_set_flags(const char *path, const char *letters, bool test, struct value *changes,
                          struct error *err);
bool attributes_set_context(struct call *call, const char *path, const struct value *context, bool test,
                            struct value *changes);

bool attributes_check_flags(const char *letters, struct error *err);
/* Clears `i` and `a`, under which a file cannot be changed. Returns what attributes_relock takes. */
int attributes_unlock(const char *path);
void attributes_relock(const char *path, int locks);
/* Gives a new file the context that the policy has for its name, if SELinux is on. */
void attributes_label_new_file(struct call *call, const char *path);
