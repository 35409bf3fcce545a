#include "launch/slurm.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/proc.h"

enum { ANSWER_SECONDS = 90 };

#define DIGITS "0123456789"

/* The script may hold secrets, so it goes into no file, argument or variable of the job's. */
#define SUBMIT                                                                                     \
	"script=$QWENDIAG_SCRIPT; unset QWENDIAG_SCRIPT; printf %s \"$script\" | sbatch \"$@\""

#define PASSING_TROUBLE                                                                            \
	"unable to contact|timed out|temporarily|try again|standby mode|zero bytes|SubmitJob"

/* Takes away the user's defaults that would hide our job, or make a command ask or wait. */
static cJSON *plain_environment(void)
{
	cJSON *own = proc_own_environment(), *changes = json_new_object();

	json_foreach(variable, own) {
		const char *name = variable->string;

		if (text_starts(name, "SQUEUE_") || text_starts(name, "SCANCEL_") ||
		    text_starts(name, "SINFO_") ||
		    text_is_one_of(name, "SBATCH_WAIT SBATCH_ARRAY_INX"))
			cJSON_AddNullToObject(changes, name);
	}
	cJSON_Delete(own);
	return changes;
}

static struct strlist command(const char *words, const struct slurm_job *job)
{
	struct strlist argv = { 0 };

	strlist_split(&argv, words, ' ');
	if (job->cluster)
		strlist_addf(&argv, "--clusters=%s", job->cluster);
	return argv;
}

/* Releases argv. Either buffer may be NULL. */
static bool ask(struct loop *loop, struct strlist *argv, bool must_finish, struct buf *out,
                struct buf *errors)
{
	cJSON *env = plain_environment();
	int code =
		(must_finish ? proc_run : proc_try)(loop, argv, env, ANSWER_SECONDS, out, errors);

	cJSON_Delete(env);
	strlist_release(argv);
	return code == 0;
}

/* Submitting */

/* In a file's name sbatch expands %, unless there is a backslash, which it takes for an escape. */
static void add_output(struct strlist *argv, const char *path)
{
	struct buf pattern = { 0 };

	buf_adds(&pattern, path);
	if (!buf_replace(&pattern, "\\", "\\\\"))
		buf_replace(&pattern, "%", "%%");
	strlist_addf(argv, "--output=%s", pattern.data);
	strlist_addf(argv, "--error=%s", pattern.data);
	buf_release(&pattern);
}

/* "ID" or "ID;CLUSTER", among whatever a site's own filters print. */
static bool read_id(struct slurm_job *job, const char *printed)
{
	struct strlist lines = { 0 };

	strlist_split(&lines, printed, '\n');
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i], *end = line + strspn(line, DIGITS);

		if (end == line || (*end && *end != ';'))
			continue;
		xtake(&job->id, xstrndup(line, (size_t)(end - line)));
		if (*end && end[1])
			xreplace(&job->cluster, end + 1);
	}
	strlist_release(&lines);
	return job->id != NULL;
}

static int explain_refusal(int code, const char *errors, struct error *err)
{
	struct strlist lines = { 0 };

	if (code == EXIT_CANNOT_RUN)
		return error_input(err, "sbatch is not on the PATH; run qwendiag on a machine that "
		                        "submits jobs, such as a login node");
	strlist_split(&lines, errors, '\n');

	char *said = strlist_join(&lines, "; ");

	if (code == EXIT_TIMEOUT || text_mentions(said, PASSING_TROUBLE))
		error_setup(err, "%s", *said ? said : "sbatch does not answer");
	else
		error_input(err, "Slurm did not take the job: %s", *said ? said : "it gave no id");
	strlist_release(&lines);
	free(said);
	return -1;
}

int slurm_submit(struct loop *loop, struct slurm_job *job, const char *script, const char *folder,
                 const char *output, struct error *err)
{
	struct strlist argv = { 0 };
	struct strlist sbatch = command("sbatch --parsable --no-requeue --open-mode=append", job);
	struct buf out = { 0 }, errors = { 0 };
	cJSON *env = plain_environment();

	strlist_split(&argv, "/bin/sh -c", ' ');
	strlist_add(&argv, SUBMIT);
	strlist_extend(&argv, &sbatch);
	strlist_addf(&argv, "--job-name=%s", job->name);
	add_output(&argv, output);
	if (folder)
		strlist_addf(&argv, "--chdir=%s", folder);
	if (job->nodes)
		strlist_addf(&argv, "--nodelist=%s", job->nodes);
	json_set_string(env, "QWENDIAG_SCRIPT", script);
	xreplace(&job->id, NULL);

	int code = proc_run(loop, &argv, env, ANSWER_SECONDS, &out, &errors);
	int rc = read_id(job, buf_str(&out)) ? 0 : explain_refusal(code, buf_str(&errors), err);

	cJSON_Delete(env);
	buf_release(&out);
	buf_release(&errors);
	strlist_release(&sbatch);
	strlist_release(&argv);
	return rc;
}

/* Looking */

/* key is as in " JobState=". Those that are read all come before any text of the user's. */
static void read_field(const char *shown, const char *key, char *value, size_t size)
{
	const char *at = strstr(shown, key), *start = at ? at + strlen(key) : "";

	snprintf(value, size, "%.*s", (int)strcspn(start, " \n"), start);
}

static enum slurm_phase phase_of(const char *state)
{
	if (text_is_one_of(state, "PENDING CONFIGURING"))
		return SLURM_QUEUED;
	if (text_is_one_of(state, "RUNNING RESIZING SIGNALING"))
		return SLURM_RUNNING;
	if (text_is_one_of(state, "COMPLETING STAGE_OUT"))
		return SLURM_ENDING;
	if (text_is_one_of(state,
	                   "PREEMPTED TIMEOUT DEADLINE NODE_FAIL BOOT_FAIL SUSPENDED STOPPED "
	                   "REQUEUED REQUEUE_HOLD REQUEUE_FED RESV_DEL_HOLD"))
		return SLURM_EVICTED;
	return text_equal(state, "CANCELLED") ? SLURM_CANCELLED : SLURM_ENDED;
}

/* From [DAYS-]HH:MM:SS; NAN for a word such as UNLIMITED. */
static double read_seconds(const char *shown, const char *key)
{
	char text[32];
	double seconds = 0;

	read_field(shown, key, text, sizeof(text));
	if (!is_digit(*text))
		return NAN;
	for (char *at = text; is_digit(*at); at += *at != '\0') {
		seconds += (double)strtol(at, &at, 10);
		seconds *= *at == '-' ? 24 : *at == ':' ? 60 : 1;
	}
	return seconds;
}

static void read_status(const char *shown, struct slurm_status *s)
{
	char exit[16], preempted[32], *colon;

	read_field(shown, " JobState=", s->state, sizeof(s->state));
	read_field(shown, " Reason=", s->reason, sizeof(s->reason));
	read_field(shown, " BatchHost=", s->host, sizeof(s->host));
	read_field(shown, " NodeList=", s->nodes, sizeof(s->nodes));
	read_field(shown, " ExitCode=", exit, sizeof(exit));
	read_field(shown, " PreemptTime=", preempted, sizeof(preempted));
	for (char *c = s->reason; (c = strchr(c, '_'));)
		*c = ' ';
	s->code = (int)strtol(exit, &colon, 10);
	if (*colon && colon[1] != '0')
		s->code = EXIT_SIGNALLED + (int)(strtol(colon + 1, NULL, 10) % EXIT_SIGNALLED);
	s->seconds_left = read_seconds(shown, " TimeLimit=") - read_seconds(shown, " RunTime=");
	s->phase = phase_of(s->state);
	/* With a grace time the job is only signalled, and seems to go on or to end by itself. */
	if (*preempted && !text_is_one_of(preempted, "None Unknown N/A")) {
		s->phase = SLURM_EVICTED;
		snprintf(s->state, sizeof(s->state), "PREEMPTED");
	}
}

bool slurm_look(struct loop *loop, const struct slurm_job *job, struct slurm_status *status)
{
	struct strlist argv = command("scontrol --oneliner", job);
	struct buf out = { 0 }, errors = { 0 };

	strlist_split(&argv, "show job", ' ');
	strlist_add(&argv, job->id);

	bool is_shown =
		ask(loop, &argv, false, &out, &errors) && strstr(buf_str(&out), " JobState=");
	bool is_forgotten = !is_shown && text_mentions(buf_str(&errors), "invalid job id");

	if (is_shown)
		read_status(out.data, status);
	else if (is_forgotten)
		status->phase = SLURM_FORGOTTEN;
	buf_release(&out);
	buf_release(&errors);
	return is_shown || is_forgotten;
}

/* Cancelling */

static struct strlist command_by_name(const char *words, const struct slurm_job *job)
{
	struct strlist argv = command(words, job);

	strlist_addf(&argv, "--user=%lu", (unsigned long)getuid());
	strlist_addf(&argv, "--name=%s", job->name);
	return argv;
}

bool slurm_cancel(struct loop *loop, const struct slurm_job *job)
{
	struct strlist argv = command_by_name("scancel --quiet", job);

	return ask(loop, &argv, true, NULL, NULL);
}

bool slurm_is_gone(struct loop *loop, const struct slurm_job *job)
{
	struct strlist argv = command_by_name("squeue --all --noheader --format=job=%i", job);
	struct buf out = { 0 };
	bool is_gone = ask(loop, &argv, true, &out, NULL) && !strstr(buf_str(&out), "job=");

	buf_release(&out);
	return is_gone;
}

/* Nodes */

static bool is_this_machine(const char *host, const char *address)
{
	char own[256] = "";
	size_t len = strcspn(host, ".");

	gethostname(own, sizeof(own) - 1);
	return text_is_one_of(address, "localhost 127.0.0.1 ::1") ||
	       (len == strcspn(own, ".") && !strncmp(own, host, len));
}

bool slurm_describe(struct loop *loop, const struct slurm_job *job, const char *nodes,
                    struct slurm_node *node)
{
	struct strlist argv = command("sinfo --all --Node --noheader --format=%n|%o|%T", job);
	struct strlist lines = { 0 };
	struct buf out = { 0 };

	*node = (struct slurm_node){ 0 };
	if (nodes)
		strlist_addf(&argv, "--nodes=%s", nodes);
	if (ask(loop, &argv, false, &out, NULL))
		strlist_split(&lines, buf_str(&out), '\n');
	for (size_t i = 0; i < lines.count; i++) {
		char host[256], address[256], state[32];

		if (sscanf(lines.items[i], "%255[^|]|%255[^|]|%31s", host, address, state) != 3)
			continue;
		if (!*node->address)
			snprintf(node->address, sizeof(node->address), "%s", address);
		node->is_here |= is_this_machine(host, address);
		if (text_starts(state, "down") || text_mentions(state, "drain|fail|inval"))
			snprintf(node->fault, sizeof(node->fault), "%s", state);
	}
	strlist_release(&lines);
	buf_release(&out);
	return *node->address != '\0';
}

void slurm_job_release(struct slurm_job *job)
{
	free(job->name);
	free(job->id);
	free(job->cluster);
	free(job->nodes);
	*job = (struct slurm_job){ 0 };
}
