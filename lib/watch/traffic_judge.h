/*
 * Follows the attempts at one completion from the side, and makes a trial
 * of them. Private to lib/watch.
 */
#ifndef WATCH_TRAFFIC_JUDGE_H
#define WATCH_TRAFFIC_JUDGE_H

#include "base/spool.h"
#include "protocol/assembler.h"
#include "watch/proxy.h"

struct traffic_judge {
	const struct proxy_config *config;
	const struct protocol *protocol;
	const struct buf *body; /* the client's request, unpacked */
	cJSON *request;         /* see traffic_judge_request() */
	bool parsed;

	/* The attempt in flight. */
	struct reply reply;
	struct assembler assembler;
	struct stream_monitor stream_monitor;
	struct spool raw;
	double last_text_at;

	struct finding finding; /* of the last attempt that was judged */
	struct trial trial;
	struct raw_exchange raw_exchange;
	double started_at;
	int attempts;
};

void traffic_judge_init(struct traffic_judge *j, const struct proxy_config *config,
                        const struct protocol *protocol, const struct buf *body);

/* Parsed when first wanted, so that a large one delays nothing; NULL if it is not JSON. */
const cJSON *traffic_judge_request(struct traffic_judge *j);

/* After the assembler has had these bytes. */
void traffic_judge_note(struct traffic_judge *j, const char *bytes, size_t len, size_t text_before);

/* Ends the attempt and sets the finding. */
void traffic_judge_attempt(struct traffic_judge *j, enum ending ending, const char *detail);
void traffic_judge_next_attempt(struct traffic_judge *j);

/* Calls have been taken from the text, and the reply now has them. Sets the finding anew. */
void traffic_judge_recovered(struct traffic_judge *j, size_t calls);

/* The client has gone before the end. False if what it saw until then says nothing. */
bool traffic_judge_abandoned(struct traffic_judge *j);

/* Hands the trial to the proxy's owner. */
void traffic_judge_report(struct traffic_judge *j);
void traffic_judge_release(struct traffic_judge *j);

#endif
