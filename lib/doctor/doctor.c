#include "doctor/doctor.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "doctor/launch_rules.h"
#include "doctor/log_rules.h"
#include "doctor/logged_start.h"
#include "doctor/past_run.h"
#include "doctor/probes.h"
#include "server/live.h"
#include "session/launch_spec.h"
#include "session/project.h"
#include "session/target.h"

enum { MOST_SUSPECTS = 8 };

struct doctor {
	struct session *session;
	struct doctor_result *result;
	struct launch_file *files;
	size_t file_count;
	bool has_logs;
	cJSON *project;          /* read only if the parameters name nothing to check */
	cJSON *request;          /* a usual one */
	cJSON *live;             /* NULL unless a server was asked */
	struct subject *running; /* the one that was */
};

static int read_symptom(struct symptom *symptom, const char *name, struct error *err)
{
	enum mode mode;

	if (mode_parse(name, &mode, err) < 0)
		return -1;
	if (mode == MODE_OK)
		return error_input(err, "--symptom takes a way to fail; see 'qwendiag list modes'");
	symptom_add(symptom, mode);
	return 0;
}

static int read_run(struct doctor_result *result, const char *path, struct error *err)
{
	if (result->run.path)
		return error_input(err, "'%s' is a second run directory; give one", path);
	if (past_run_open(&result->run, path, &result->symptom, err) < 0)
		return -1;
	strlist_addf(&result->findings.checked, "run · %s", path);
	return 0;
}

static bool is_run(const char *path)
{
	char *manifest = path_join(path, "run.json");
	bool is = file_exists(manifest);

	free(manifest);
	return is;
}

static int read_launches(struct doctor *d, const struct strlist *paths, struct error *err)
{
	const struct session_params *params = d->session->params;

	for (size_t i = 0; i < paths->count; i++) {
		if (is_run(paths->items[i])) {
			if (read_run(d->result, paths->items[i], err) < 0)
				return -1;
			continue;
		}

		struct launch_file *file = PUSH(d->files, d->file_count);

		if (launch_file_open(file, paths->items[i], err) < 0)
			return -1;
		d->has_logs |= file->kind == FILE_LOG;
	}
	if (!launch_is_given(&params->launch) && !paths->count && !d->has_logs && !params->url &&
	    !params->demo) {
		d->project = project_load(err);
		if (!d->project)
			return -1;
	}
	if (subjects_read(&d->result->subjects, d->session, d->files, d->file_count, d->project,
	                  &d->result->findings, err) < 0)
		return -1;
	if (d->result->run.path && !d->result->subjects.count && !params->url && !params->demo)
		past_run_add_subject(&d->result->run, &d->result->subjects);
	return params->demo && paths->count && d->result->subjects.count
	               ? error_input(err, "--demo and a launch file are two servers; keep one")
	               : 0;
}

static bool wants_live_server(const struct doctor *d)
{
	const struct session *s = d->session;

	return s->target.is_connected || s->params->url || s->params->demo ||
	       json_get(d->project, "url") || !d->result->findings.checked.count;
}

static bool may_be(const struct subject *subject, const struct dialect *dialect)
{
	return subject &&
	       (subject->launch.dialect == dialect || subject->launch.dialect->is_generic);
}

/* All the arguments outrank a text. A few settings only stand in where nothing else is known. */
static void adopt_start(struct doctor *d, const struct logged_start *start)
{
	struct subjects *subjects = &d->result->subjects;
	struct subject *subject =
		subjects->count == 1 ? subjects->items : subjects_find(subjects, start->model);
	bool is_wanted = start->dialect ? !may_be(subject, start->dialect)
	                                : !subjects->count && !wants_live_server(d);
	struct launch_config launch;

	if (is_wanted && logged_start_launch(start, &launch)) {
		subject = subjects_add(subjects, "the server in the log");
		launch_config_release(&subject->launch);
		subject->launch = launch;
	} else if (start->dialect && !subject->launch.seen_in) {
		subject->launch.dialect = start->dialect;
		subject->launch.seen_in = "the server's log";
		strlist_extend(&subject->launch.seen, &start->args);
	}
	if (subject && !subject->version)
		subject->version = xstrdup(logged_start_version(start, subject->launch.dialect));
}

static int read_run_log(struct doctor *d, struct logged_start *start, struct error *err)
{
	struct buf text = { 0 };
	const char *name = past_run_log(&d->result->run, &text);
	int rc = name ? log_check(name, &text, start, &d->result->findings, err) : 0;

	d->has_logs = name != NULL;
	buf_release(&text);
	return rc;
}

static int read_logs(struct doctor *d, const struct strlist *logs, struct error *err)
{
	struct subjects *subjects = &d->result->subjects;
	char *model = subjects->count == 1 ? launch_config_model(&subjects->items->launch) : NULL;
	struct logged_start start = { text_or(model, d->session->params->model) };
	int rc = 0;

	for (size_t i = 0; i < d->file_count && rc == 0; i++) {
		const struct launch_file *file = &d->files[i];

		if (file->kind == FILE_LOG)
			rc = log_check(file->path, file->is_piped ? &file->text : NULL, &start,
			               &d->result->findings, err);
	}
	for (size_t i = 0; i < logs->count && rc == 0; i++)
		rc = log_check(logs->items[i], NULL, &start, &d->result->findings, err);
	if (!d->has_logs)
		rc = read_run_log(d, &start, err);
	adopt_start(d, &start);
	logged_start_note_gaps(&start, &d->result->findings);
	logged_start_release(&start);
	free(model);
	return rc;
}

/* What the server's process shows outranks a text, and stands in for one. */
static void adopt_running(struct subject *subject, struct session *s)
{
	const struct target *t = &s->target;

	if (subject->origin || subject->launch.seen_in || t->simulated) {
		observation_apply(&t->seen, &subject->launch);
		return;
	}
	launch_config_release(&subject->launch);
	launch_config_copy(&subject->launch, session_launch_config(s));
	if (t->spec) {
		subject->origin = xstrdup(t->launcher->owner);
		subject->spec = xcalloc(1, sizeof(*subject->spec));
		record_copy(map_launch_spec, subject->spec, t->spec);
	}
}

static int reach_server(struct doctor *d, struct error *err)
{
	struct step *step = step_new(d->session, "doctor", &(struct step_params)STEP_PARAMS_INIT);
	struct target *t = &d->session->target;
	struct server_record *server = &d->result->server;
	struct subjects *subjects = &d->result->subjects;

	step->finds_owner = !subjects->count;
	if (target_locate(step, err) < 0 || (!t->is_connected && target_identify(step, 0, err) < 0))
		return -1;
	if (!t->is_connected)
		target_observe(d->session);
	t->is_connected = true;
	d->running =
		subjects->count == 1 ? subjects->items : subjects_find(subjects, t->server.model);
	if (!d->running)
		d->running = subjects_add(subjects, subjects->count ? "the running server" : NULL);
	adopt_running(d->running, d->session);
	if (!t->server.dialect->is_generic)
		d->running->launch.dialect = t->server.dialect;
	d->live = live_settings(&t->server, &t->endpoint);
	d->running->lacks_url = false;
	target_describe(t, server);
	server->api = protocol_unless_default(protocol_of_request(d->request));
	/* A bisect finds a server's only model by itself, so it needs only the user's choice. */
	xreplace(&server->model, t->model);

	const char *version = t->simulated ? NULL : t->server.version;

	strlist_addf(&d->result->findings.checked, "%s%s%s%s · %s · %s",
	             t->simulated ? "simulation of " : "", t->server.dialect->title,
	             version ? " " : "", version ? version : "", t->server.model, server->url);
	if (t->spec && t->spec->is_found)
		strlist_add(&d->result->findings.checked, t->launcher->owner);
	return 0;
}

static void note_absent_sources(struct doctor *d, bool unreachable)
{
	struct doctor_findings *findings = &d->result->findings;

	if (d->result->subjects.items->launch.kind == CONFIG_UNSEEN)
		unchecked(findings,
		          "the launch command: give its file, or --server, --compose or --systemd");
	if (!d->has_logs)
		unchecked(findings, "the server's log: give --log");
	if (!d->live)
		unchecked(findings, "the running server: %s",
		          unreachable ? "it could not be reached" : "give --url");
}

static void add_suspect(struct strlist *per_request, struct strlist *per_launch, const char *word,
                        const struct flag_context *context)
{
	const char *equals = strchr(word, '=');
	struct flag flag = { xstrndup(word, strcspn(word, "=")),
		             xstrdup(equals ? equals + 1 : NULL) };
	const struct flag_info *info = flag_info(flag.name);
	/* From a log alone, nothing is known that would rule a flag out. */
	bool blind = (context->launch->kind == CONFIG_UNSEEN || context->launch->is_partial) &&
	             !context->live;

	if (info && !blind)
		flag_resolve(&flag, context);

	bool restarts = blind ? info && !info->per_request : edits_need_restart(&flag.edits);
	struct strlist *list = restarts ? per_launch : per_request;

	if (info && (equals || !info->needs_value) && !flag.untested && !strlist_has(list, word) &&
	    per_request->count + per_launch->count < MOST_SUSPECTS)
		strlist_add(list, word);
	flag_release(&flag);
}

static bool restarts_as_run(const struct doctor_result *result)
{
	const struct manifest *run = &result->run.manifest;

	return doctor_follows_run(result) && (run->launcher || run->server.simulated);
}

bool doctor_follows_run(const struct doctor_result *result)
{
	return result->run.path && !result->run.is_foreign && !result->server.url &&
	       !result->launcher && !(result->chosen && result->chosen->instead);
}

void doctor_choose_suspects(struct doctor_result *result, const struct flag_context *context)
{
	struct strlist words = { 0 };

	strlist_extend(&words, &result->symptom.suspects);
	for (size_t i = 0; i < result->findings.count; i++)
		strlist_split(&words, text_or(result->findings.items[i].rule.flags, ""), ' ');
	for (size_t i = 0; i < words.count; i++)
		add_suspect(&result->suspects, &result->out_of_reach, words.items[i], context);
	strlist_release(&words);
	if (!result->launcher && !(result->chosen && result->chosen->instead) &&
	    !result->server.simulated && !restarts_as_run(result))
		return;
	strlist_extend(&result->suspects, &result->out_of_reach);
	strlist_release(&result->out_of_reach);
	symptom_rank_flags(&result->symptom, &result->suspects);
}

/* unasked is for the context to point to. */
static struct flag_context context_for(const struct doctor *d, const struct subject *subject,
                                       struct server *unasked)
{
	bool runs = d->running && subject == d->running;

	*unasked = (struct server){ subject->launch.dialect, subject->version };
	return (struct flag_context){
		&subject->launch,       runs ? &d->session->target.server : unasked,
		runs ? d->live : NULL,  d->request,
		.has_later_turn = true, .offers_tools = true
	};
}

static bool has_finding(const struct doctor_findings *list, const struct doctor_finding *finding)
{
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(list->items[i].rule.name, finding->rule.name) &&
		    text_equal(list->items[i].message, finding->message))
			return true;
	return false;
}

void doctor_finding_subjects(const struct doctor_result *result,
                             const struct doctor_finding *finding, struct strlist *titles)
{
	for (size_t i = 0; i < result->subjects.count && result->subjects.count > 1; i++)
		if (has_finding(&result->subjects.items[i].findings, finding))
			strlist_add(titles, subject_title(&result->subjects.items[i]));
}

/* What is true of several subjects is said once. */
static void gather(struct doctor_result *result, const struct subject *subject)
{
	const struct doctor_findings *own = &subject->findings;

	for (size_t i = 0; i < own->count; i++)
		if (!has_finding(&result->findings, &own->items[i]))
			doctor_findings_add(&result->findings, &own->items[i].rule, "%s",
			                    own->items[i].message);
	for (size_t i = 0; i < own->unchecked.count; i++) {
		const char *gap = own->unchecked.items[i];
		bool is_common = true;

		for (size_t k = 0; k < result->subjects.count; k++)
			is_common &=
				strlist_has(&result->subjects.items[k].findings.unchecked, gap);
		unchecked(&result->findings, "%s%s%s", is_common ? "" : subject_title(subject),
		          is_common ? "" : ": ", gap);
	}
}

static size_t alarms(const struct subject *subject)
{
	return subject->findings.count - doctor_findings_count(&subject->findings, SEVERITY_NOTE);
}

/* Applies the launch rules to each. Gives the one to bisect: that which runs, or else the worst. */
static const struct subject *check_subjects(struct doctor *d)
{
	const struct subjects *subjects = &d->result->subjects;
	size_t worst = 0;

	for (size_t i = 0; i < subjects->count; i++) {
		struct subject *s = &subjects->items[i];
		struct server unasked;
		struct flag_context context = context_for(d, s, &unasked);

		launch_check(&context, &s->findings);
		doctor_settings_read(&s->settings, &context, s->origin, &s->findings);
		if (alarms(s) > alarms(&subjects->items[worst]))
			worst = i;
	}
	return d->running ? d->running : &subjects->items[worst];
}

static void choose_suspects(const struct doctor *d)
{
	struct server unasked;
	struct flag_context context = context_for(d, d->result->chosen, &unasked);

	doctor_choose_suspects(d->result, &context);
}

/* A server that is down makes its command and its log more interesting, so those still count. */
static int examine(struct doctor *d, struct error *err)
{
	struct doctor_result *result = d->result;
	struct target *t = &d->session->target;
	int rc = wants_live_server(d) ? reach_server(d, err) : 0;

	/* With nothing running, the folder's compose file is the likeliest thing to be meant. */
	char *file = rc < 0 && !result->findings.checked.count && err->kind == ERROR_SETUP &&
	                             !t->endpoint.url.host
	                     ? owner_compose_file()
	                     : NULL;

	if (file) {
		rc = read_launches(d, &(struct strlist){ &file, 1 }, err);
		free(file);
		if (rc < 0)
			return -1;
	}
	if (rc < 0 && (!result->findings.checked.count || err->kind != ERROR_SETUP))
		return -1;
	if (!result->subjects.count)
		subjects_add(&result->subjects, NULL);
	note_absent_sources(d, rc < 0);
	result->chosen = check_subjects(d);
	result->launcher = result->chosen->spec;
	gather(result, result->chosen);
	if (d->live)
		rc = probes_run(&t->endpoint, &t->server, d->live, protocol_of_request(d->request),
		                PROBE_EVERYTHING, &result->findings, err);
	result->unfinished = rc < 0;
	/* The suspects are the chosen one's alone, so the others' findings come after them. */
	doctor_findings_sort(&result->findings);
	choose_suspects(d);
	for (size_t i = 0; i < result->subjects.count; i++)
		gather(result, &result->subjects.items[i]);
	doctor_findings_sort(&result->findings);
	symptom_rank_findings(&result->symptom, &result->findings);
	return 0;
}

int doctor_run(struct session *s, const struct strlist *files, const struct doctor_params *params,
               struct doctor_result *result, struct error *err)
{
	const struct strlist *logs = &params->logs;
	const struct protocol *api;

	if (session_api(s, &api, err) < 0 ||
	    (params->symptom && read_symptom(&result->symptom, params->symptom, err) < 0))
		return -1;

	struct doctor d = { s, result, .has_logs = logs->count > 0, .request = json_new_object() };

	protocol_mark(api ? api : protocol_default(), d.request);
	json_set_bool(d.request, "stream", true);

	int rc = read_launches(&d, files, err) < 0 || read_logs(&d, logs, err) < 0
	                 ? -1
	                 : examine(&d, err);

	for (size_t i = 0; i < d.file_count; i++)
		buf_release(&d.files[i].text);
	free(d.files);
	cJSON_Delete(d.request);
	cJSON_Delete(d.live);
	cJSON_Delete(d.project);
	/* An interrupted check has no result, since it could pass for a whole one. */
	return session_signal(s) ? error_setup(err, "the check was interrupted") : rc;
}

void doctor_result_release(struct doctor_result *result)
{
	doctor_findings_release(&result->findings);
	symptom_release(&result->symptom);
	rundir_release(&result->run);
	subjects_release(&result->subjects);
	strlist_release(&result->suspects);
	strlist_release(&result->out_of_reach);
	record_release(map_server, &result->server);
}
