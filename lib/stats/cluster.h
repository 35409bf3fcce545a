/* Tells a server that went bad during a run from one that fails now and then. */
#ifndef STATS_CLUSTER_H
#define STATS_CLUSTER_H

#include <stddef.h>

/*
 * failed holds a 0 or 1 for each trial, in launch order. Returns the index from
 * which a healthy run turned into a failing one and stayed so, or 0 if it did
 * not. Independent trials raise a false alarm in under 1% of runs.
 */
size_t cluster_start(const char *failed, size_t count);

#endif
