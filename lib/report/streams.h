/* How many trials played at once. Batching is part of the setup, so every result says so. */
#ifndef REPORT_STREAMS_H
#define REPORT_STREAMS_H

#include "base/term.h"
#include "store/manifest.h"

/* Adds " on each of up to 3 servers", if there were several. */
void streams_add_servers(struct buf *text, const struct settings *settings);

/* A line labelled "streams", whose text starts at this column. */
void report_streams(struct page *page, int column, const struct settings *settings);

/* A line on the time that its jobs have waited in a queue, if they have. */
void report_queue(struct page *page, int column, const struct manifest *manifest);

/* Sets "streams", and "slots", which is null unless --slots gave the server more. */
void report_streams_json(cJSON *json, const struct settings *settings);

#endif
