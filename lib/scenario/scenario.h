/*
 * A scenario: a conversation to play, or one saved request to send. It stays a
 * JSON tree in the shape of qwendiag-scenario(5), checked once when it loads,
 * so that the rest of the code can read it without checks.
 */
#ifndef SCENARIO_SCENARIO_H
#define SCENARIO_SCENARIO_H

#include "base/error.h"
#include "base/json.h"
#include "base/pattern.h"
#include "classify/mode.h"
#include "protocol/protocol.h"

enum {
	DEFAULT_MAX_STEPS = 50,
	CONTEXT_SIZE_MIN = 1000, /* less is a typo: "128" for 128k, or half of "8,192" */
	CONTEXT_SIZE_MAX = 10000000,
	CONTEXT_SIZES_MAX = 64, /* for one scenario */
};

struct scenario {
	char *name;
	char *source; /* a bundled name or an absolute path: what loads it again */

	/*
	 * Stands alone: the preset and generated text are filled in, each tool is
	 * {type, function, replies}, each expected call is a mapping, and each
	 * place for regexes holds a list.
	 */
	cJSON *doc;
	bool is_request;       /* then doc is that request's body, and the rest is empty */
	char *pasted_url;      /* where a pasted curl command sent it; only ever suggested */
	enum mode logged_mode; /* of the stall, if it is from an agent's log; else MODE_OK */
	char *warning;         /* about a file that loads all the same; or NULL */

	cJSON *tools; /* as a request declares them, the workspace's too; may be empty */
	struct pattern **patterns; /* its regexes, sorted by their text */
	size_t pattern_count, pattern_bytes;
};

/*
 * Takes a bundled name, a file of any kind that holds a scenario, a saved failure's folder, or an
 * agent's log, which gives the request that led to its last stall.
 */
struct scenario *scenario_load(const char *name_or_path, struct error *err);

/* path is for messages and the default name. */
struct scenario *scenario_parse(const char *path, const char *text, size_t len, struct error *err);

/* The same for a run's own copy, whose route the run has recorded: NULL is the default. */
struct scenario *scenario_parse_stored(const char *path, const struct buf *text,
                                       const struct protocol *api, struct error *err);
void scenario_free(struct scenario *s);

/* The route of its requests, unless they are translated. */
const struct protocol *scenario_api(const struct scenario *s);

void scenario_bundled_names(struct strlist *names);
struct scenario *scenario_bundled(const char *name, struct error *err);

/* Does one of the scenario's own regexes, given as its node, match the text? */
enum pattern_result scenario_search(const struct scenario *s, const cJSON *regex, const char *text);
bool scenario_matches(const struct scenario *s, const cJSON *regex, const char *text);

/* Reads a size such as "32k". */
int scenario_read_size(const char *text, int64_t *tokens, struct error *err);

/* Its own limit for a gate. */
double scenario_max_fail_rate(const struct scenario *s, double absent);

/* Changes when anything changes that the model would see or be held to. To be freed. */
char *scenario_fingerprint(const struct scenario *s);

#endif
