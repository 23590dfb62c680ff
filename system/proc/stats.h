/* The kernel's counters, in the shapes of Salt's status module. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* A file's lines, each as a list of its words. Colons count as spaces. */
struct value *proc_stats_rows(struct arena *arena, const char *path, struct error *err);
/* The same, as a map from each line's first word to the rest. */
struct value *proc_stats_table(struct arena *arena, const char *path, struct error *err);
/* One of a row's words as a number; 0 if there is no such row or word. */
int64_t proc_stats_number(const struct value *row, size_t position);
/* A map from `names`, which ends with NULL, to the numbers from `first` on. */
NEVER_NULL struct value *proc_stats_named(const struct value *row, size_t first, const char *const *names);
#define PROC_STATS_NAMED(row, first, ...)                                                                    \
    proc_stats_named(row, first, (const char *const[]){__VA_ARGS__, NULL})

typedef struct value *proc_stats_reader(struct arena *arena, struct error *err);

proc_stats_reader proc_stats_loadavg, proc_stats_cpustats, proc_stats_meminfo, proc_stats_vmstats;
/* {interface: {bytes_sent, …}}, by psutil's names. */
proc_stats_reader proc_stats_traffic;

#define PROC_STATS_TIME_FORMAT "%A, %d. %B %Y %I:%M%p"
/* In the local zone, as strftime writes it. */
NEVER_NULL struct value *proc_stats_time(struct arena *arena, int64_t seconds, const char *format);
/* In seconds since 1970. */
int64_t proc_stats_boot_time(void);
/* To one decimal. */
double proc_stats_percent(double part, double whole);
