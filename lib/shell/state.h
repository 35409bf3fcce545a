/* One shell process in a walk. Private to lib/shell. */
#ifndef SHELL_STATE_H
#define SHELL_STATE_H

#include "base/text.h"
#include "shell/walk.h"

/* An unknown piece of a word is its source text between one of the first two and the third. */
#define MARK_OPAQUE "\1" /* only a real run could tell */
#define MARK_UNSET "\2"  /* a variable that is not set here; conditions take it as empty */
#define MARK_END "\3"

enum { WALK_MAX_DEPTH = 60 };

enum status { STATUS_TRUE, STATUS_FALSE, STATUS_UNKNOWN };

struct shell {
	struct walk *walk;
	cJSON *variables; /* each a list, since a scalar is an array's first item */
	cJSON *exported, *functions;
	const cJSON *inherited;
	cJSON *shadowed; /* in a function: what its local variables hide */
	struct strlist params;
	char *folder;
	bool exports_all, is_outermost, is_piped_to;

	struct buf *output; /* within $(...); else NULL */
	enum status status;
	uint64_t place; /* of the current command, the same in every walk */
	enum { FLOW_ON, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN, FLOW_EXIT } flow;
};

/* state.c */
struct shell shell_fork(const struct shell *sh);
void shell_release(struct shell *sh);
void shell_set(struct shell *sh, const char *name, const struct strlist *values);
void shell_set_one(struct shell *sh, const char *name, const char *value);
void shell_set_opaque(struct shell *sh, const char *name);
bool shell_is_setting(const char *name);      /* by custom, a name in capitals */
void shell_doubt_variables(struct shell *sh); /* after a file that may have set any of those */
cJSON *shell_environment(const struct shell *sh);
bool shell_spend(struct shell *sh, size_t work); /* false once the walk has given up */
bool shell_guess(struct shell *sh, bool usual, bool is_likely);
bool shell_succeeded(struct shell *sh);
char *without_unset(const char *word); /* to be freed */

/* script.c */
void shell_run_text(struct shell *sh, const char *text);

/* expand.c. These take a word as it is written. */
void expand_words(struct shell *sh, const char *raw, size_t len, struct strlist *out);
char *expand_text(struct shell *sh, const char *raw, size_t len);
char *expand_pattern(struct shell *sh, const char *raw, size_t len); /* for fnmatch() */

/* arithmetic.c: false if the value is not known. */
bool arithmetic_value(struct shell *sh, const char *expression, int64_t *value);

/* condition.c */
bool condition_holds(struct shell *sh, const struct strlist *words, bool has_patterns);
bool condition_matches(struct shell *sh, const char *word, const char *pattern);

/* builtins.c: false if it is none. here_string may be NULL. */
bool builtin_run(struct shell *sh, const struct invocation *call, const char *here_string);

#endif
