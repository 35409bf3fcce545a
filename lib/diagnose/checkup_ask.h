/* One request of a checkup, under its time limits, and what came of it. */
#ifndef DIAGNOSE_CHECKUP_ASK_H
#define DIAGNOSE_CHECKUP_ASK_H

#include "chat/exchange.h"
#include "chat/server.h"
#include "classify/mode.h"
#include "launch/remark.h"

struct checkup {
	const struct server *server;
	struct chat chat;
	struct remarks *remarks;
	struct error *err;
	double deadline;           /* no request starts after it */
	bool failed;               /* err is set, and nothing more is asked or said */
	const char *written_field; /* where its replies have their reasoning; NULL if not seen */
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

/* Sends a request and frees it. Turns the loop. Running out of time gives MODE_HANG. */
struct answer checkup_ask(struct checkup *c, cJSON *request);

#endif
