/*
 * One driver's turn in a session: its scenarios, its settings, its runner and its run directory.
 * A driver calls the functions below in their order, and leaves out those that it does not need.
 */
#ifndef SESSION_STEP_H
#define SESSION_STEP_H

#include "session/session.h"

/* A dry run's result: what the step would send, and what it would change. */
struct preview {
	const struct server_record *server; /* NULL if there is none */
	int64_t trials;                     /* of each task */
	struct preview_task {
		const struct task *task;
		cJSON *request; /* its first; NULL if it is skipped */
	} *tasks;
	size_t task_count;

	const struct history_record *history; /* if the flags stand for these versions */
	bool of_flags; /* the changes are a bisect's flags, and not a sweep's configurations */
	struct preview_change {
		const char *name;
		const char *untested, *doubt; /* a flag's; may be NULL */
		bool needs_restart;
		struct change change;   /* empty if it is untested */
		char *patch, *no_patch; /* a flag's diff of the user's own files, or else why not */
	} *changes;
	size_t change_count;
};

struct step {
	struct session *session;
	struct step *earlier;
	const char *command;
	struct step_params params;

	/* For the driver to set before step_load(). */
	const struct rundir *server_from; /* a run that names the server, and is not resumed */
	bool finds_owner;                 /* of a local server whose launch nobody has given */
	bool leads_others;   /* the starts of later steps are recorded in its directory */
	bool is_sweep;       /* it goes on from an earlier step's server, with any change */
	bool starts_nothing; /* step_connect() then leaves a stopped server as it is */
	bool uses_servers;   /* those of --servers, which then load side by side */
	uint32_t idle_slots; /* a bit for each of them that it has no use for at first */
	bool varies_version; /* it starts each server itself; see step_meet_server() */
	bool ignores_project_launcher; /* qwendiag.yaml then only says where the server is */

	struct plan plan;
	struct settings settings;
	struct runner runner;
	struct rundir dir;      /* its manifest can be filled in before it has a path */
	double earlier_seconds; /* that a resumed run has already taken */

	cJSON *live;    /* the server's own settings, if the driver has asked for them */
	cJSON *request; /* see step_flag_context() */
	struct preview preview;
};

/* It lasts until the session ends. */
struct step *step_new(struct session *s, const char *command, const struct step_params *params);
void step_free(struct step *step);

/*
 * Loads the scenarios, or else those named in `defaults` (NULL: a survey's), and the settings, from
 * the parameters or from the run to resume; and locates the server.
 */
int step_load(struct step *step, const char *defaults, struct error *err);

/* The route of its requests: that of --api, or else of its first scenario. */
const struct protocol *step_api(const struct step *step);

/* Adds a warning for each of its request fields that would have no effect over api, or
 * if that is NULL over its own route. */
void step_doubt_fields(const struct step *step, const struct protocol *api,
                       struct strlist *warnings);

/* Starts or reaches the server, and fits the plan to it. A dry run can do without a server. */
int step_connect(struct step *step, struct error *err);

/*
 * In the place of that, for a step that varies the version: once any server of the fleet is up,
 * takes it for the session's, and fits the plan to it.
 */
void step_meet_server(struct step *step, const struct runner *runner);

/* Fails if the server can play no task. The error can be appended to. */
int step_check_runnable(const struct step *step, struct error *err);

/* What a flag's change depends on, as the plan is now. Valid until the next call. */
struct flag_context step_flag_context(struct step *step);

/* A dry run ends with one of these: its tasks and any sweep, or the manifest's resolved flags. */
const struct preview *step_preview_requests(struct step *step);
const struct preview *step_preview_flags(struct step *step);

/*
 * Lets the runner restart the server, if the user agrees. reason names what needs that; if it is
 * NULL, to be refused is no error.
 */
int step_allow_restarts(struct step *step, const char *reason, struct error *err);

/* Once it may restart the server: makes the target's fleet ready for fleet_run(). Starts none. */
int step_open_servers(struct step *step, struct error *err);

/* Stops all but the first. A later step may open them again. */
void step_close_servers(struct step *step);

/* Where to ask about the server: the first one, unless only another is ready. */
const struct endpoint *target_endpoint(const struct target *t);

/* Stops and retires all but this one. */
void step_keep_one_server(struct step *step, struct fleet_server *kept);

/*
 * Restarts the server with the slots of --slots, or of the run that is resumed, unless it has them.
 * Later starts keep them. If it cannot have them, says so and goes on with the user's own.
 * Returns 1 if it has just been started afresh, 0 if it was left alone, and -1 on failure.
 */
int step_widen(struct step *step, struct error *err);

/*
 * A sentence on what -j auto would make of trials that take so long as the step plays them, to be
 * freed; NULL if it would save little. It asks the server nothing, so a callback may call it.
 */
char *step_streams_advice(struct step *step, double seconds);

/* Makes the run directory, unless resuming, for the runner to store trials in. */
int step_open_dir(struct step *step, struct error *err);

/* Shows a line of progress, which describe adds to, until step_hide_progress(). */
void step_show_progress(struct step *step, void (*describe)(void *arg, struct buf *line),
                        void *arg);
void step_hide_progress(struct step *step);

/*
 * Notes in the manifest why and when the trials stopped. Returns -1 if an error came before any
 * trial: then there is no result, only the reason.
 */
int step_record_stop(struct step *step, enum stop stop, const struct error *why);

/*
 * Once the user's files give these launch edits. A server that was found running is started from
 * them, and is left so; any other is started from them by the next step. On failure, take the files
 * back before the session ends.
 */
int step_hand_over(struct step *step, const struct strlist *edits, struct error *err);

/* Describes the server as it is now. The result borrows from the step. */
struct server_access step_access(struct step *step);

#endif
