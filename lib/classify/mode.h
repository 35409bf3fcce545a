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
	MODE_TOOL_CHOICE_IGNORED,
	MODE_MARKUP_LEAK,
	MODE_BAD_FORMAT,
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

/* What other code needs to know of a mode, so that it keeps no lists of them. */
enum mode_trait {
	TRAIT_DEGENERATE = 1 << 0,    /* garbage, or text that has lost its way */
	TRAIT_UNSERVED = 1 << 1,      /* an error, or a broken connection */
	TRAIT_REFUSAL = 1 << 2,       /* an error about the request, before any token */
	TRAIT_CUT_OFF = 1 << 3,       /* ended without an error, but not by the model or a limit */
	TRAIT_OUTAGE = 1 << 4,        /* a server that has died, or its gateway, would give it */
	TRAIT_LIMIT = 1 << 5,         /* the context or max_tokens was too small */
	TRAIT_STREAMED = 1 << 6,      /* it may take a stream to see it again */
	TRAIT_LOST_CALL = 1 << 7,     /* the model made a call, and none was delivered */
	TRAIT_BAD_CALL = 1 << 8,      /* a call was delivered, and cannot be run */
	TRAIT_EARLY_STOP = 1 << 9,    /* the reply ended before its answer could be judged */
	TRAIT_SILENT = 1 << 10,       /* no answer came; these look alike without raw tokens */
	TRAIT_HEALTHY = 1 << 11,      /* the serving stack did its part */
	TRAIT_CALL_AS_TEXT = 1 << 12, /* a lost call that the reply's text still holds */
	TRAIT_UNENFORCED = 1 << 13,   /* the reply breaks a rule that the request laid down */
};

struct finding;
struct subject;

/* Returns true, having called found(), if the reply shows its mode. See detector.h. */
typedef bool detector(const struct subject *s, struct finding *f);

struct mode_info {
	const char *name;
	detector *detect;
	unsigned traits;
};

extern const struct mode_info modes[MODE_COUNT];

/* A key of its entry in data/modes.yaml, such as "meaning"; NULL if that has none. */
const char *mode_text(enum mode mode, const char *key);

/* Adds the flags that may cause it, likeliest first. */
void mode_suspects(enum mode mode, struct strlist *flags);

/* Each means any of the traits. */
static inline bool mode_has(enum mode mode, unsigned traits)
{
	return modes[mode].traits & traits;
}

mode_set modes_with(unsigned traits);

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

/* Of these modes, the one with the highest count; MODE_OK if none has any. */
enum mode mode_commonest(const int64_t counts[MODE_COUNT], mode_set among);

/* Of one scenario's trials: did any run to its end? */
bool modes_completed(const int64_t counts[MODE_COUNT]);

/* Does it seem to be beyond the model, which never gets through and gives up or goes in circles? */
bool modes_show_inability(const int64_t counts[MODE_COUNT]);

/* {mode: count}, for the modes that occur. */
cJSON *mode_counts_to_json(const int64_t counts[MODE_COUNT]);

#endif
