/* Shell text that repeats a request without qwendiag: it needs only curl and POSIX tools. */
#ifndef REPORT_REPRO_H
#define REPORT_REPRO_H

#include "protocol/protocol.h"

enum { REPRO_REPEATS_MAX = 1000 };

struct repro {
	const char *base_url;          /* such as "http://localhost:8000/v1" */
	const struct strlist *headers; /* each "Name: value"; a secret becomes a variable */
	const char *request_path;      /* the file with the body */
	int64_t repeats, concurrency;
	const char *ca_file;        /* may be NULL */
	const struct protocol *api; /* NULL for chat completions */
};

/* How many requests, each failing at this rate, show a failure 95 times in 100; bounded. */
int64_t repro_repeats(double rate);

/* A command that writes the request to a file. */
void repro_save_request(struct buf *out, const char *path, const cJSON *request);

/* A loop that keeps each reply and prints how it ended. It sends $API_KEY, if that is set. */
void repro_curl(struct buf *out, const struct repro *repro);

#endif
