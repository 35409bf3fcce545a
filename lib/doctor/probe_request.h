/* One request of doctor's probes, under its time limits, and what came of it. */
#ifndef DOCTOR_PROBE_REQUEST_H
#define DOCTOR_PROBE_REQUEST_H

#include "classify/classify.h"
#include "doctor/probe_rules.h"
#include "protocol/exchange.h"
#include "server/drafts.h"

enum { PROBE_ROUNDS = 4 }; /* how often a fault that may be chance must repeat */

#define PROBE_TOOL "read_file"

/* What a request is for, which decides the replies that count as its failure. */
enum question {
	ASK_PLAIN,
	ASK_THINKING_OFF,
	ASK_REPLAY,
	ASK_TOO_MUCH,
	ASK_WHOLE_CALL,
	ASK_STREAMED_CALL,
	ASK_TEMPLATE,
	ASK_BUDGET,
	ASK_CHOICE,
	ASK_SCHEMA,
	ASK_COPY,
	QUESTION_COUNT,
};

/* The requests that failed in one mode. */
struct failures {
	int count;
	unsigned questions; /* a bit for each */
	struct finding first;
};

/* What the probes need of a reply. */
struct answer {
	bool whole; /* it came to a proper end, whatever the model said */
	int status;
	enum mode mode;
	struct usage usage;
	bool thinks, speaks;
	bool is_cut; /* by the cap on its tokens */
	size_t call_count;
	uint64_t calls_hash;
	char thinking[128], text[512]; /* how they start, for comparing; never to be shown */
	char called[64];               /* likewise, the name in its first call */
	char summary[320];             /* its first call, or what came instead */
};

struct probes {
	const struct server *server;
	const cJSON *live;
	const struct dialect *route; /* the server's, on the route that is probed */
	struct exchange_pool pool;
	struct doctor_findings *findings;
	struct error *err;
	double deadline;           /* no request starts after it */
	bool failed;               /* err is set, and nothing more is asked or said */
	const char *written_field; /* where its replies have their reasoning; NULL if not seen */
	double token_seconds;      /* the pace of the last reply that had several tokens */
	bool can_stop_thinking, calls_without_thinking;
	bool lacks_tools;     /* the server refuses them, or its template drops them */
	struct answer plain;  /* to the first question, with thinking as the server has it */
	struct drafts drafts; /* the sum of what the replies have reported */
	int sent;
	struct failures failures[MODE_COUNT];
	struct strlist answered; /* the probes that came to a result */
};

/* These make requests in chat's form, with a cap on their tokens. The second asks for a call. */
cJSON *probe_request(const struct probes *p, const char *text, int max_tokens);
cJSON *probe_tool_request(const struct probes *p, int max_tokens);
cJSON *probe_offer_tool(cJSON *request); /* returns it */

/* At the pace so far, would a reply of so many tokens come in time? */
bool probe_has_time(const struct probes *p, int tokens);

/* Sends a request, frees it, and counts its failure; a timeout is MODE_HANG. Turns the loop. */
struct answer probe_send(struct probes *p, enum question question, cJSON *request);

void probe_count_failure(struct probes *p, enum question question, const struct finding *finding);
void probe_forget_failure(struct probes *p, enum question question, enum mode mode);
const char *question_name(enum question question);

/* Adds a finding, unless the server has failed. */
#define probe_say(p, rule, ...) probe_say_ignored(p, rule, false, __VA_ARGS__)

/* What every server of its kind ignores is no fault of this setup, and so is only a note. */
PRINTF(4)
void probe_say_ignored(struct probes *p, enum probe_rule rule, bool is_usual, const char *format,
                       ...);

#endif
