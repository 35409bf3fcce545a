/* Every option, declared once. The tables drive parsing and --help, and a test holds the manual to
 * them. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "base/buf.h"
#include "base/error.h"
#include "base/term.h"
#include "trial/runner.h"

/* What the command line said. A count or a time that was not given is negative. */
struct options {
	const char *program; /* how to call this program from any folder */
	struct strlist arguments;
	struct strlist given; /* the long names of the options used */
	bool help, json, quiet;

	/* Which server. */
	const char *url, *model, *ca_file;
	struct strlist headers;
	const char *server, *service;
	struct strlist compose;
	bool demo, yes;
	double wait;

	/* Which trials. */
	int64_t trials, concurrency, seed;
	struct strlist set;
	const char *context, *fail_on, *out, *resume;
	bool all, no_stream, no_abort, save_all, dry_run;
	double timeout, idle_timeout;
	struct budget budget;

	/* run */
	const char *max_fail_rate, *baseline, *margin;
	struct strlist vary;

	/* watch, and run */
	int64_t nudges, max_disk;

	/* shrink */
	const char *output;

	/* why */
	int64_t max_tokens;

	/* doctor */
	struct strlist logs;

	/* Files to write. */
	const char *html, *markdown, *junit, *save_baseline;

	/* bisect */
	struct strlist flags, defines;

	/* classify */
	const char *request;

	/* sim */
	const char *listen, *dialect, *api_key, *poison;
	struct strlist faults;
	int64_t context_size, die_after;
	double delay;
	bool fixed_seed, greedy;
};

enum option_type { OPT_FLAG, OPT_TEXT, OPT_LIST, OPT_COUNT, OPT_SECONDS, OPT_BUDGET, OPT_BYTES };

struct option {
	const char *name; /* NULL ends a table */
	char letter;
	enum option_type type;
	size_t offset;
	const char *value; /* what --help calls it */
	const char *help;
	int64_t least, most; /* for a count */
	const char *implied; /* its value if none is joined to it; NULL if one is required */
};

extern const struct option server_options[], trial_options[], run_options[], launch_options[],
	store_options[], watch_options[], shrink_options[], nudge_options[], export_options[],
	bisect_options[], classify_options[], sim_options[], why_options[], doctor_options[],
	json_options[];

/* tables ends with NULL. */
int options_parse(struct options *o, const struct option *const *tables, char **argv,
                  struct error *err);
void options_help(struct page *page, const struct option *const *tables);
void options_release(struct options *o);

#endif
