/* The detectors of core grains. They read files and make system calls, and start no program. */
#pragma once

#include <sys/types.h>

#include "modules/grains/probe.h"

void detect_minion(const struct probe *probe);
void detect_system(const struct probe *probe);
/* After detect_system. */
void detect_os(const struct probe *probe);
void detect_hardware(const struct probe *probe);
/* After detect_hardware. */
void detect_virtual(const struct probe *probe);

void detect_interfaces(const struct probe *probe);
void detect_routes(const struct probe *probe);
void detect_resolver(const struct probe *probe);

/* Host names are looked up by a child, with a deadline, while the other detectors run. */
struct name_lookup {
    pid_t pid;
    int answers_fd;
};

/* After detect_interfaces. */
struct name_lookup detect_names_start(const struct probe *probe, bool with_fqdns);
void detect_names_finish(const struct probe *probe, struct name_lookup lookup);
