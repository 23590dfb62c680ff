/* The functions of the module ps that describe one process, or the whole machine, in psutil's shapes. */
#pragma once

#include "common/registry/module.h"

struct value *ps_proc_info(struct call *call);
struct value *ps_status(struct call *call);
struct value *ps_top(struct call *call);

struct value *ps_cpu_percent(struct call *call);
struct value *ps_cpu_times(struct call *call);
struct value *ps_disk_io_counters(struct call *call);
struct value *ps_disk_partition_usage(struct call *call);
struct value *ps_disk_partitions(struct call *call);
struct value *ps_disk_usage(struct call *call);
struct value *ps_network_io_counters(struct call *call);
struct value *ps_swap_memory(struct call *call);
struct value *ps_virtual_memory(struct call *call);

/* Sleeps between two samples, for the call's `interval`. */
bool ps_pause(struct call *call);
/* The same map, with its clock ticks as seconds. */
NEVER_NULL struct value *ps_in_seconds(struct value *ticks);
