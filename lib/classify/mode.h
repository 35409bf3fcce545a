/* The outcomes that a reply can have, as one table. The names are public and never change. */
#ifndef CLASSIFY_MODE_H
#define CLASSIFY_MODE_H

#include <stdint.h>

#include "base/error.h"
#include "base/json.h"

/* In order of precedence: a reply gets the first that matches. */
enum mode {
	MODE_GARBAGE,
	MODE_LOOP,
	MODE_WORD_SALAD,
	MODE_CONTEXT_OVERFLOW,
	MODE_REQUEST_REJECTED,
	MODE_SERVER_PARSE_ERROR,
	MODE_SERVER_ERROR,
	MODE_HANG,
	MODE_STREAM_CUT,
	MODE_TOKEN_LIMIT,
	MODE_CALL_IN_THINKING,
	MODE_CALL_IN_ANSWER,
	MODE_BAD_CALL_STREAM,
	MODE_BAD_CALL_NAME,
	MODE_BAD_CALL_JSON,
	MODE_BAD_CALL_ARGS,
	MODE_FINISH_MISMATCH,
	MODE_STOP_STRING,
	MODE_OUTPUT_SWALLOWED,
	MODE_ANSWER_IN_THINKING,
	MODE_STOP_IN_THINKING,
	MODE_EMPTY_TURN,
	MODE_MARKUP_LEAK,
	MODE_TOOL_LOOP,
	MODE_STOP_MID_TASK,
	MODE_CONTEXT_TRUNCATED,
	MODE_CONTENT_FILTER,

	/* These are no failures of the serving stack. */
	MODE_SETUP_ERROR,
	MODE_WRONG_ANSWER,
	MODE_OK,
	MODE_COUNT,
};

typedef uint64_t mode_set;

#define MODE_BIT(mode) ((mode_set)1 << (mode))
#define MODES_FAILING (MODE_BIT(MODE_SETUP_ERROR) - 1)

struct mode_info {
	const char *name;
	const char *meaning;  /* one sentence */
	const char *evidence; /* how it is recognised */
	const char *not_this; /* its look-alikes; may be NULL */
	const char *advice;   /* may be NULL */
	const char *flags;    /* the settings to suspect, likeliest first, with spaces between */
};

extern const struct mode_info modes[MODE_COUNT];

/* Forgives letter case and underscores. The error suggests a name. */
int mode_parse(const char *name, enum mode *mode, struct error *err);

/* Reads "loop,garbage". */
int mode_set_parse(const char *names, mode_set *set, struct error *err);
cJSON *mode_set_to_json(mode_set set);
mode_set mode_set_from_json(const cJSON *names);

/*
 * The modes that end a trial before all of the counted ones could have shown. Such a trial is
 * neither a pass nor a failure: a 502 says nothing about stops in thinking.
 */
mode_set modes_ending_early(mode_set counted);

/* Would a server that has died, or a gateway in front of one, give this? */
bool mode_may_be_outage(enum mode mode);

/* Of these modes, the one with the highest count; MODE_OK if none has any. */
enum mode mode_commonest(const int64_t counts[MODE_COUNT], mode_set among);

/* {mode: count}, for the modes that occur. */
cJSON *mode_counts_to_json(const int64_t counts[MODE_COUNT]);

#endif
