/* One trial in flight: request after request, until a reply fails or the scenario ends. */
#ifndef TRIAL_PLAY_H
#define TRIAL_PLAY_H

#include "scenario/conversation.h"
#include "trial/exhibit.h"
#include "trial/settings.h"
#include "trial/task.h"
#include "trial/trial.h"
#include "trial/variation.h"

/* One of the configurations that a run compares, as far as requests go. Starts as { 0 }. */
struct variant {
	char *label;
	cJSON *patch; /* over the settings' own; may be NULL */
	char *system; /* added to the system prompt; may be NULL */

	/* Replies with and without a lone </think> in their content. */
	int64_t inline_replies, other_replies;
};

/* Takes the request's part of these edits. */
void variant_init(struct variant *v, const char *label, const struct strlist *edits);
void variant_release(struct variant *v);

/* What the plays against one server share. */
struct stage {
	struct chat chat;
	const struct server *server;
	const struct settings *settings;
	double wait_seconds; /* for a server that is down or loading */

	struct variant plain; /* for an order without one */
	struct variation variation;

	/* News for the user that is not a trial's result. May be NULL. */
	void (*notice)(void *arg, const char *text);
	void *notice_arg;
};

PRINTF(2) void stage_notice(const struct stage *stage, const char *format, ...);

struct order {
	struct task *task;
	int64_t number;
	struct variant *variant;   /* may be NULL */
	int64_t sequence, overlap; /* for its trial */
};

struct play {
	struct stage *stage;
	struct order order;

	/* Once it is over these are the result. A setup-error means that it was no trial. */
	bool over;
	struct trial trial;
	struct exchange *exchange; /* the last one */
	struct facts facts;

	struct conversation conversation;
	cJSON *request;
	bool own_cap; /* the request's max_tokens is our choice */
	struct lookout lookout;
	struct finding wrong_answer; /* an earlier turn's */
	int64_t replies, previous_prompt;
	size_t previous_bytes;
	struct timer *retry;
	double started_at, waited_seconds;

	unsigned varied;       /* in the present request, without being asked to */
	bool is_deterministic; /* the first request is greedy, or has the seed of all the others */
	bool may_be_copy;      /* in spite of what was varied */

	/* With nudges: the first failure, and the rescue of the present reply. */
	struct trial stall;
	struct exhibit stall_exhibit;
	enum mode rescuing;
	int attempts;
	struct buf shown;
};

struct play *play_start(struct stage *stage, struct order order);
void play_free(struct play *play); /* cancels it if it is not over */

/* For a play that is over: makes its trial that of the first failure, if nudges got past one. */
void play_settle(struct play *play);

/* The exchange that its trial is about. */
struct exhibit play_exhibit(struct play *play);

/* The first request that the order would send. To be freed. */
cJSON *play_preview(struct stage *stage, struct order order);

/*
 * Are such trials one observation, on the server as it now runs? So they are if
 * they have one seed, or are greedy with one prompt, until their replies have
 * been seen to differ.
 */
bool play_may_repeat_itself(struct stage *stage, struct task *task, struct variant *variant);

#endif
