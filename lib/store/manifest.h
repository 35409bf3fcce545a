/*
 * What run.json says about a run, as qwendiag-run-directory(5) describes it. Each record owns its
 * members. A text may be NULL unless it is a name.
 */
#ifndef STORE_MANIFEST_H
#define STORE_MANIFEST_H

#include "flags/flag.h"
#include "stats/boundary.h"
#include "store/baseline.h"
#include "store/bisect_record.h"
#include "store/settings.h"

/* A server and how to reach it, without credentials. */
struct server_record {
	char *url, *dialect, *version, *model;
	const struct protocol *api; /* the route of the requests; NULL for chat completions */
	int64_t context;
	bool simulated, discovered;
	char *command; /* as the running server showed it, in the form that may be shared */
	char *ca_file;
	struct strlist headers;
	bool sent_key, has_sent_key; /* version 0.1.0 did not record it */
};

/* One of the servers whose command has {port} or {slot}. */
struct slot_record {
	int64_t port;
	bool in_use;
	struct strlist edits;                  /* of its last start */
	char *job_name, *job, *cluster, *node; /* under Slurm; see launch/slurm.h */
};

/* How the server is started: by a command, by compose files, by hooks, or as a unit or container.
 */
struct launch_spec {
	char *command, *script;
	bool slurm; /* the script is submitted with sbatch */
	struct strlist compose;
	char *service, *systemd, *start, *stop;
	char *engine, *container;
	bool is_found;    /* by its port; with none of the above, it is a process started by hand */
	char *folder;     /* in which all of these run */
	bool from_config; /* qwendiag.yaml gave them */
	bool gives_url;
	char *url; /* the user's, if it has placeholders */
	struct slot_record *slots;
	size_t slot_count;

	/* What Compose made of its files. A unit has a command too. */
	cJSON *project;
	char *service_command, *image;

	/* What it takes to leave the server as it was found. */
	bool found_running, in_use;
	struct strlist edits; /* of the last start, while it is in use */
	int64_t put_back_at;  /* in Unix time; 0 if it was only stopped, negative before either */
};

enum { VARIED_SEED = 1, VARIED_PROMPT = 2 };

/* See trial/task.h. */
struct task_record {
	char *name;
	bool is_recorded;           /* a saved request, or traffic */
	const struct protocol *api; /* of a saved request; NULL for chat completions */
	bool has_source;            /* traffic has none, nor anything below */
	char *source, *file, *fingerprint, *skipped;
	double max_fail_rate; /* NAN if the scenario has none */
	int64_t size, filler_bytes, prompt_tokens;
	double bytes_per_token;
	bool measured, may_be_copies;

	/* What its trials have shown. */
	bool has_varied, has_replies;
	unsigned varied;
	bool replies_differ, replies_identical, may_be_greedy;
};

/* One configuration of a sweep. */
struct sweep_record {
	char *name;
	struct dict values;
	struct strlist edits;
	bool may_be_copies;
	char *error, *skipped; /* why it could not run, and the first line of that */
};

/* One start of the server. */
struct launch_record {
	char *config, *log;
	int64_t slot;
	bool is_first;                  /* a slot's first start is not counted as a restart */
	char *outcome;                  /* NULL while it starts */
	double seconds, queued_seconds; /* the first is without the second */
	char *job, *node;               /* under Slurm */
	char *error, *died, *evicted;
};

/* See run/recheck.h. */
struct recheck_record {
	char *scenario, *config;
	int64_t from, tokens;
	char *control; /* the row that was played again, if any */
	bool control_passed;
	int64_t passed_after_restart; /* negative if there was no restart */
};

struct gate_record {
	double max_fail_rate;      /* or GATE_NO_LIMIT */
	double margin;             /* 0 without a baseline */
	struct baseline *baseline; /* may be NULL */
};

/* Why trials stopped. */
enum stop {
	STOP_DONE,
	STOP_BUDGET,
	STOP_INTERRUPTED,
	STOP_SERVER_DOWN, /* it died in a trial, which counts */
	STOP_ERROR,       /* nothing more could be tested or stored */
};

extern const char *const stop_names[];

struct stop_record {
	enum stop reason;
	char *message; /* for the last two reasons */
};

/* A bisect's configuration that cannot run. `after` counts the trials before that was known. */
struct unrunnable_record {
	char *config, *reason;
	int64_t after;
};

/* A bisect's trials that met an outage, by sequence number. */
struct outage_record {
	int64_t first, last;
};

/* Where a bisect's trials began or were resumed. `after` counts the trials before. */
struct sitting_record {
	int64_t after;
	enum sitting_server { SITTING_FOUND, SITTING_STARTED, SITTING_SAME } server;
};

/* Where the quick pass on several servers ended. The search goes on from there, on one. */
struct race_record {
	int64_t begun, ended; /* trials */
	int64_t slot;
	int64_t retired; /* a bit for each slot */
};

/* What a bisect's quick pass needs, besides the trials, to arrive where it left off. */
struct quick_record {
	struct strlist order; /* of the flags; empty until it begins */
	bool can_restart;
	int64_t borrowed;  /* the first so many trials are copies of an earlier run's */
	mode_set expected; /* the failures that the caller had seen, if any */
	struct sitting_record *sittings;
	size_t sitting_count;
	struct race_record *race; /* on several servers, once it is over; else NULL */
};

enum { SHORT_COMMIT_ID = 12 }; /* as people are shown it */

/* What a bisect over versions needs, besides the trials, to arrive where it left off. */
struct history_record {
	struct version_record {
		char *name;
		char *subject;  /* of a commit */
		char *reported; /* what its server called itself */
		char *skipped;  /* why it will not build or start, or cannot be judged */
	} *versions;            /* oldest first */
	size_t count;
	char *repository, *build; /* if they are commits */
	struct boundary_proof *proofs;
	size_t proof_count;
};

/* Where a bisect stood when it last went on to further flags, having found no fix in the first. */
struct round_record {
	int64_t after;   /* trials */
	int64_t flags;   /* the first so many are done with */
	int64_t risks;   /* see search_risks_taken() */
	int64_t streams; /* at which the failure shows */
	struct strlist cleared;
	struct dict untested;     /* reasons, by flag */
	struct strlist findings;  /* about the servers */
	struct race_record *race; /* of the flags that come next, once it is over */
};

struct manifest {
	int64_t format;
	char *command, *version, *started;
	struct server_record server;
	struct launch_spec *launcher; /* NULL unless qwendiag can start the server */
	struct launch_record *launches;
	size_t launch_count;

	/* False while the first server loads. Nothing below is stored until then. */
	bool has_plan;
	struct settings settings;
	struct task_record *tasks;
	size_t task_count;
	struct stop_record *stopped; /* NULL while the run goes on, and after a kill */
	double seconds;              /* NAN until it first stops */
	int64_t unfinished_tokens;

	/* Of a run. */
	struct gate_record *gate; /* may be NULL */
	struct sweep_record *sweep;
	size_t sweep_count;
	struct recheck_record *rechecks;
	size_t recheck_count;

	/* Of a bisect. */
	struct flag_list flags;
	bool choose_scenario, choose_flags; /* still to be chosen by the survey */
	bool may_add_flags;         /* nobody named the flags, so any that applies may follow */
	struct round_record *round; /* NULL until then */
	struct strlist out_of_reach;
	struct quick_record *quick;     /* NULL if it has no quick pass */
	struct history_record *history; /* NULL unless it is over versions */
	struct unrunnable_record *unrunnable;
	size_t unrunnable_count;
	struct outage_record *outages;
	size_t outage_count;
	int64_t stuck_launch;         /* where the server was found to stay bad; negative if not */
	struct bisect_record *result; /* may be NULL */
};

record_map map_manifest, map_server, map_launch_spec, map_sweep, map_flag, map_stop, map_round;

/* Does a server that it has started stay, if qwendiag is killed? */
bool launch_spec_outlives(const struct launch_spec *spec);

/* Its place in the list, or -1. */
int version_index(const struct history_record *history, const char *version);

/* A result with nothing in it but the count of versions, and those that were skipped. */
struct versions_result *versions_result_new(const struct history_record *history);

/* How long a start takes, going by the first so many launches, or else by a guess. */
double manifest_start_seconds(const struct manifest *manifest, int64_t launches);

/* How long all its launches together have waited in a queue. */
double manifest_queued_seconds(const struct manifest *manifest);

/* Is it a "run", a "bisect" or a "watch"? */
bool manifest_is_of(const struct manifest *manifest, const char *command);

/* Fails unless trials on the two servers may be added up. */
int server_record_check_same(const struct server_record *before, const struct server_record *now,
                             struct error *err);

/* With each script cut to its excerpt, and no secret. `to` may be `from`. */
void manifest_copy_shareable(struct manifest *to, const struct manifest *from);

/* Drops each compose override or drop-in that holds a whole environment or script. Takes NULL. */
void bisect_drop_private_overrides(struct bisect_record *result);

/* What another command needs in order to repeat a run's requests. All is borrowed. */
struct server_access {
	const struct server_record *server; /* empty if none is known */
	const struct launch_spec *launcher; /* may be NULL */
	const struct settings *settings;    /* may be NULL */
	bool is_foreign;                    /* a stranger chose the server and the launcher */
	bool requests_name_model;
};

#endif
