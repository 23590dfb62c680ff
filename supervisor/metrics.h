/* The workers' metrics, as they send them and in Prometheus's text format. */
#pragma once

#include "common/value/value.h"

enum metric_kind {
    METRIC_GAUGE,
    METRIC_COUNTER,
    METRIC_HISTOGRAM,
};

enum {
    HISTOGRAM_BUCKETS = 12,
};

/* Start it as `= {0}`. */
struct histogram {
    size_t counts[HISTOGRAM_BUCKETS];
    double sum;
};

void histogram_add(struct histogram *histogram, double seconds);

/* `source` is a size_t, or a histogram. Numbers that are added under one name add up. */
void metrics_add(struct value *report, const char *name, enum metric_kind kind, const void *source);
/* {name: number} from a worker's report, without the histograms. */
NEVER_NULL struct value *metrics_as_map(struct arena *arena, const struct value *report);

/* Prometheus's text, from a status in which each worker has its `kind` and its `report`. */
NEVER_NULL struct value *metrics_as_text(struct arena *arena, const struct value *status);
