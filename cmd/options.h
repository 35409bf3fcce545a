/* Every option, declared once. The tables drive parsing, --help, completion and a manual test. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "base/term.h"
#include "doctor/doctor.h"
#include "fix/fix.h"
#include "report/publish.h"
#include "run/run.h"

/* What the command line said. A count or a time that was not given is negative. */
struct options {
	struct strlist arguments;
	bool help;

	struct session_params session;
	struct step_params step; /* its scenarios are the arguments */
	struct publish_params publish;
	struct run_params run;
	struct bisect_params bisect;
	struct fix_params fix;

	int64_t max_disk; /* watch */
	bool recover_calls;
	const char *listen; /* watch and sim */
	const char *output; /* shrink */
	int64_t max_tokens; /* why */
	struct doctor_params doctor;
	const char *request; /* classify */
	bool bare_text;

	/* sim */
	const char *dialect, *api_key, *poison;
	struct strlist faults;
	int64_t context_size, die_after;
	double delay;
	bool fixed_seed, greedy;
};

enum option_type {
	OPT_FLAG,
	OPT_TEXT,
	OPT_LIST,
	OPT_COUNT,
	OPT_STREAMS,
	OPT_SECONDS,
	OPT_BUDGET,
	OPT_BYTES
};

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
	fix_options[], fleet_options[], version_options[], json_options[];

/* tables ends with NULL. */
int options_parse(struct options *o, const struct option *const *tables, char **argv,
                  struct error *err);
void options_help(struct page *page, const struct option *const *tables);
void options_release(struct options *o, const struct option *const *tables);

#endif
