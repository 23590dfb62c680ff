/* /etc/hosts, or the file that the setting hosts.file names. */
#pragma once

#include "system/line_file.h"
#include "system/tool.h"

struct line_file *hosts_load(struct call *call);
/* {address: {aliases, comment}}, and {comment-N: [line]} for the lines that are only a comment. */
NEVER_NULL struct value *hosts_table(const struct line_file *hosts);
NEVER_NULL struct value *hosts_names(const struct line_file *hosts, const char *address);
/* The first address that has the name, or "". */
NEVER_NULL const char *hosts_address(const struct line_file *hosts, const char *name);

/* Whether the values can be written as a line of the file. `names` is a list; `comment` may be NULL. */
bool hosts_check(struct call *call, const char *address, const struct value *names, const char *comment);
bool hosts_add(struct call *call, struct line_file *hosts, const char *address, const char *name);
void hosts_remove(struct line_file *hosts, const char *address, const char *name);
/* Leaves the address one line, or none if `names` is empty. `comment` may be NULL. */
bool hosts_replace(struct call *call, struct line_file *hosts, const char *address, const struct value *names,
                   const char *comment);
void hosts_annotate(struct line_file *hosts, const char *address, const char *comment);
