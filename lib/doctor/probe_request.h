/* One request of doctor's probes, under its time limits, and what came of it. */
#ifndef DOCTOR_PROBE_REQUEST_H
#define DOCTOR_PROBE_REQUEST_H

#include "classify/classify.h"
#include "doctor/finding.h"
#include "protocol/exchange.h"
#include "server/server.h"

/* What a request is for, which decides the replies that count as its failure. */
enum question {
	ASK_PLAIN,
	ASK_THINKING_OFF,
	ASK_REPLAY,
	ASK_TOO_MUCH,
	ASK_WHOLE_CALL,
	ASK_STREAMED_CALL,
	QUESTION_COUNT,
};

/* The requests that failed in one mode. */
struct failures {
	int count;
	unsigned questions; /* a bit for each */
	struct finding first;
};

struct probes {
	const struct server *server;
	const struct dialect *route; /* the server's, on the route that is probed */
	struct exchange_pool pool;
	struct doctor_findings *findings;
	struct error *err;
	double deadline;           /* no request starts after it */
	bool failed;               /* err is set, and nothing more is asked or said */
	const char *written_field; /* where its replies have their reasoning; NULL if not seen */
	double token_seconds;      /* the pace of the last reply that had several tokens */
	bool can_stop_thinking, calls_without_thinking;
	int sent;
	struct failures failures[MODE_COUNT];
	struct strlist answered; /* the probes that came to a result */
};

/* What the probes need of a reply. */
struct answer {
	bool whole; /* it came to a proper end, whatever the model said */
	int status;
	enum mode mode;
	struct usage usage;
	bool thinks, speaks;
	size_t call_count;
	uint64_t calls_hash;
	char summary[320]; /* its first call, or what came instead */
};

/* Sends a request, frees it, and counts its failure; a timeout is MODE_HANG. Turns the loop. */
struct answer probe_send(struct probes *p, enum question question, cJSON *request);

void probe_count_failure(struct probes *p, enum question question, const struct finding *finding);
const char *question_name(enum question question);

#endif
