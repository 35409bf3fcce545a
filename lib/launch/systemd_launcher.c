/* Restarting a systemd service, changed by a drop-in that a reboot would remove too. */
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/quote.h"
#include "base/text.h"
#include "config/command.h"
#include "input/script.h"
#include "launch/systemd.h"

#define VARIABLES "zzzz-qwendiag.env"

/* Otherwise what requires the unit, such as a chat page, would stop too and stay down. */
#define STOP "ctl stop --job-mode=ignore-dependencies"

enum { SCRIPT_SECONDS = 15 * 60 };

struct service {
	struct unit unit;
	const char *systemctl; /* with --user if need be */
	char *folder;          /* of the drop-in */
	char *last_drop_in;    /* of the user's; may be NULL */
	char *obstacle;        /* why it must be left alone, or NULL */
	struct timespec started;
	bool logs_taken;
};

/*
 * Runs a script with the right to change the unit. In it, $1 is the unit, $2 the drop-in's folder,
 * $3 the argument, and ctl is systemctl for the unit. out and err may be NULL.
 */
static int administer(struct launcher *l, const char *script, const char *argument, struct buf *out,
                      struct error *err)
{
	const struct service *s = l->own;
	struct strlist argv = { 0 };
	struct buf errors = { 0 };

	/* -k ignores a password that sudo remembers, since it would lapse with the server down. */
	if (s->unit.scope == SCOPE_SYSTEM && geteuid() != 0)
		strlist_split(&argv, "sudo -n -k", ' ');
	strlist_split(&argv, "sh -c", ' ');
	strlist_addf(
		&argv,
		"unit=$1; ctl() { %s \"$@\" -- \"$unit\"; }; reload() { %s daemon-reload; }; %s",
		s->systemctl, s->systemctl, script);
	strlist_add(&argv, "qwendiag");
	strlist_add(&argv, s->unit.name);
	strlist_add(&argv, s->folder);
	strlist_add(&argv, argument);

	int code = proc_run(l->loop, &argv, NULL, SCRIPT_SECONDS, out, &errors);
	const char *said = buf_str(&errors);
	size_t len = MIN(errors.len, 600);

	text_trim(&said, &len);
	if (code && err)
		error_setup(err, "cannot change %s: %.*s", l->owner, (int)len, said);
	buf_release(&errors);
	strlist_release(&argv);
	return code ? -1 : 0;
}

static cJSON *show(const struct launcher *l)
{
	const struct service *s = l->own;

	return systemd_show(l->loop, s->unit.scope, s->unit.name);
}

static bool says(const cJSON *state, const char *property, const char *values)
{
	return text_is_one_of(json_string(state, property), values);
}

/* How the command is spelled depends on the variables that it uses. */
static int reread(struct launcher *l, const struct strlist *edits, struct launch_config *launch,
                  struct error *err)
{
	const struct service *s = l->own;
	struct launch_config changed;

	launch_config_copy(&changed, launch);

	int rc = edits_apply(edits, &changed, err);

	xtake(&launch->command, unit_command(&s->unit, changed.env));
	launch_config_release(&changed);
	return rc;
}

/* The text may hold a key, so it goes by a private file, and not in sudo's logged arguments. */
static int install(struct launcher *l, const char *name, const char *text, struct error *err)
{
	char *draft = path_temporary("qwendiag-XXXXXX");
	char *script = xasprintf("install -D -m 600 -- \"$3\" \"$2/%s\"", name);
	int fd = mkstemp(draft);
	int rc = fd < 0 || file_write_fd(fd, text, strlen(text)) < 0
	                 ? error_input(err, "cannot write '%s': %s; set TMPDIR", draft,
	                               strerror(errno))
	                 : administer(l, script, draft, NULL, err);

	if (fd >= 0) {
		close(fd);
		unlink(draft);
	}
	free(script);
	free(draft);
	return rc;
}

static bool has_our_drop_in(const cJSON *state)
{
	return strstr(json_string_or(state, "DropInPaths", ""), "/" UNIT_DROP_IN);
}

static int apply(struct launcher *l, const struct launch_config *launch, struct error *err)
{
	const struct service *s = l->own;
	struct buf variables = { 0 };
	char *path = path_join(s->folder, VARIABLES);
	char *drop_in = unit_trial(&s->unit, launch, path, &variables);
	/* Something else may have started the server since it was stopped. */
	bool applied = install(l, VARIABLES, buf_str(&variables), err) == 0 &&
	               install(l, UNIT_DROP_IN, drop_in, err) == 0 &&
	               administer(l, "reload && " STOP, "", NULL, err) == 0;
	cJSON *state = applied ? show(l) : NULL;
	int rc = !applied ? -1
	         : has_our_drop_in(state)
	                 ? 0
	                 : error_setup(err, "systemd did not read the drop-in in '%s'", s->folder);

	cJSON_Delete(state);
	buf_release(&variables);
	free(drop_in);
	free(path);
	return rc;
}

static int start(struct launcher *l, const struct launch_config *launch,
                 const struct strlist *edits, struct error *err)
{
	struct service *s = l->own;

	(void)edits;
	if (s->obstacle)
		return error_input(err, "%s", s->obstacle);
	/* No other configuration would fare better. */
	if (apply(l, launch, err) < 0) {
		err->kind = ERROR_INPUT;
		return -1;
	}
	s->logs_taken = false;
	clock_gettime(CLOCK_REALTIME, &s->started);
	return administer(l, "ctl start --no-block", "", NULL, err);
}

static void take_logs(struct launcher *l)
{
	struct service *s = l->own;
	char *since =
		xasprintf("@%lld.%06ld", (long long)s->started.tv_sec, s->started.tv_nsec / 1000);
	char *script = xasprintf("journalctl --sync; journalctl --%sunit=\"$1\" --since=\"$3\" "
	                         "--quiet --all --output=cat | tail -n 50000",
	                         s->unit.scope == SCOPE_USER ? "user-" : "");
	struct buf out = { 0 };

	if (!s->logs_taken && !s->obstacle)
		administer(l, script, since, &out, NULL);
	server_log_add(&l->log, false, buf_str(&out), out.len);
	s->logs_taken = true;
	buf_release(&out);
	free(script);
	free(since);
}

static bool is_down(const cJSON *state)
{
	return says(state, "ActiveState", "inactive failed") &&
	       strtol(json_string_or(state, "Job", ""), NULL, 10) == 0;
}

static void describe_end(struct buf *how, const cJSON *state)
{
	int status = (int)strtol(json_string_or(state, "ExecMainStatus", ""), NULL, 10);

	/* ExecMainCode is waitid()'s si_code: 1 for an exit, 2 or 3 for a signal. */
	if (says(state, "Result", "oom-kill"))
		buf_adds(how, "was killed because it ran out of memory");
	else if (status && says(state, "Result", "success exit-code signal core-dump"))
		proc_describe_exit(how, says(state, "ExecMainCode", "1") ? status
		                                                         : EXIT_SIGNALLED + status);
	else if (says(state, "Result", "success"))
		buf_adds(how, "has ended");
	else
		buf_addf(how, "failed with systemd's result '%s'",
		         json_string_or(state, "Result", ""));
}

static bool has_ended(struct launcher *l, struct buf *how)
{
	cJSON *state = show(l);
	/* The user's own unit may start it again for ever. */
	bool loops = l->is_handed_over && json_string(state, "NRestarts") &&
	             !says(state, "NRestarts", "0");
	bool ended = loops || is_down(state);

	if (loops)
		buf_adds(how, "ended, and systemd keeps starting it again");
	else if (ended)
		describe_end(how, state);
	if (ended)
		take_logs(l);
	cJSON_Delete(state);
	return ended;
}

static void stop(struct launcher *l)
{
	take_logs(l);
	if (!((const struct service *)l->own)->obstacle)
		administer(l, STOP, "", NULL, NULL);
}

static bool finds_running(struct launcher *l)
{
	cJSON *state = show(l);
	bool running = !is_down(state) && !says(state, "ActiveState", "deactivating");

	cJSON_Delete(state);
	return running;
}

/* The drop-in that was left is this run's own. */
static void inherit(struct launcher *l, const struct launch_config *launch)
{
	(void)launch;
	xreplace(&l->mismatch, ((const struct service *)l->own)->obstacle);
}

static char *how_to_put_back(const struct service *s, const char *verb)
{
	const char *sudo = s->unit.scope == SCOPE_SYSTEM && geteuid() != 0 ? "sudo " : "";
	struct buf line = { 0 };

	buf_addf(&line, "%srm -f", sudo);
	quote_argument(&line, s->folder);
	buf_addf(&line, "/zzzz-qwendiag.* && %s%s daemon-reload && %s%s %s", sudo, s->systemctl,
	         sudo, s->systemctl, verb);
	quote_argument(&line, s->unit.name);
	return buf_detach(&line);
}

static int restore(struct launcher *l, struct error *err)
{
	/* reset-failed also forgets the starts so far, which would count against the unit's limit.
	 */
	static const char script[] =
		"rm -f \"$2/" UNIT_DROP_IN "\" \"$2/" VARIABLES "\" || exit; "
		"rmdir \"$2\" 2>/dev/null; reload && " STOP " || exit; "
		"ctl reset-failed 2>/dev/null; test -z \"$3\" || ctl start --no-block";
	struct service *s = l->own;

	s->logs_taken = false;
	clock_gettime(CLOCK_REALTIME, &s->started);

	char *drop_in = path_join(s->folder, UNIT_DROP_IN);
	char *remedy = how_to_put_back(s, l->found_running ? "restart" : "stop");
	int rc = !s->obstacle ? administer(l, script, l->found_running ? "start" : "", NULL, err)
	         : l->found_running || file_exists(drop_in) ? error_setup(err, "%s", s->obstacle)
	                                                    : 0;

	if (rc < 0)
		error_append(err, "; to put it back, run: %s", remedy);
	free(remedy);
	free(drop_in);
	return rc;
}

static char *recipe(struct launcher *l, const struct strlist *edits)
{
	const struct service *s = l->own;
	struct launch_config launch;
	struct error ignored;
	struct buf text = { 0 };

	if (launcher_prepare(l, edits, &launch, &ignored) == 0) {
		char *fix = unit_fix(&s->unit, &launch);

		buf_addf(&text, "# %s%s edit", s->unit.scope == SCOPE_SYSTEM ? "sudo " : "",
		         s->systemctl);
		quote_argument(&text, s->unit.name);
		if (s->last_drop_in && strcmp(path_base(s->last_drop_in), "override.conf") > 0)
			buf_addf(&text,
			         "\n# %s is read later: if it sets the same, add this to its end.",
			         s->last_drop_in);
		buf_addf(&text, "\n%s", fix);
		free(fix);
	}
	launch_config_release(&launch);
	return text.data;
}

static void release(struct launcher *l)
{
	struct service *s = l->own;

	unit_release(&s->unit);
	free(s->folder);
	free(s->last_drop_in);
	free(s->obstacle);
	free(s);
}

/* Why an active unit that is tied to the service forbids restarts, to be freed; or NULL. */
static char *find_tie(struct launcher *l, const cJSON *state)
{
	static const struct {
		const char *property, *suffix, *effect;
	} ties[] = {
		{ "BoundBy", "", "would stop with it" },
		{ "Conflicts", "", "would stop when it starts" },
		{ "ConflictedBy", "", "would stop when it starts" },
		{ "UpheldBy", "", "would start it again" },
		{ "TriggeredBy", ".socket", "would start it again" },
	};
	const struct service *s = l->own;
	char *why = NULL;

	for (size_t i = 0; i < ARRAY_LEN(ties); i++) {
		struct strlist units = { 0 };

		script_words(json_string_or(state, ties[i].property, ""), &units);
		for (size_t k = 0; k < units.count && !why; k++)
			if (text_ends(units.items[k], ties[i].suffix) &&
			    systemd_ask(l->loop, s->unit.scope, "is-active", units.items[k], NULL))
				why = xasprintf("is tied to '%s', which %s; stop that first",
				                units.items[k], ties[i].effect);
		strlist_release(&units);
	}
	return why;
}

/* What follows "the systemd unit 'x' ", to be freed; or NULL. */
static char *find_obstacle(struct launcher *l, const cJSON *state, bool is_left_over)
{
	static const char may_write[] = "d=$2; until test -e \"$d\"; do d=$(dirname \"$d\"); done; "
					"test -w \"$d\" && ctl show -p Id";
	const struct service *s = l->own;

	if (says(state, "Transient", "yes"))
		return xstrdup("is transient, as from systemd-run, and would be gone once stopped; "
		               "stop it yourself, and give its command with --server");
	if (says(state, "RefuseManualStart", "yes") || says(state, "RefuseManualStop", "yes"))
		return xstrdup("refuses to be started or stopped by hand; put start and stop hooks "
		               "in qwendiag.yaml");
	if (says(state, "NeedDaemonReload", "yes") && !is_left_over)
		return xasprintf("may have changed since systemd read it; run '%s daemon-reload', "
		                 "and restart it if it runs",
		                 s->systemctl);
	if (s->last_drop_in && strcmp(path_base(s->last_drop_in), UNIT_DROP_IN) > 0)
		return xasprintf("has the drop-in '%s', which would outrank qwendiag's; give it a "
		                 "name that sorts before " UNIT_DROP_IN,
		                 s->last_drop_in);
	if (administer(l, may_write, "", NULL, NULL) == 0)
		return find_tie(l, state);
	if (s->unit.scope == SCOPE_SYSTEM && geteuid() != 0)
		return xstrdup("can be restarted only by root, and sudo does not work here without "
		               "a password; run qwendiag with sudo");
	return xasprintf(
		"cannot be changed, since '%s' cannot be written; put start and stop hooks "
		"in qwendiag.yaml",
		s->folder);
}

static void check_control(struct launcher *l, const cJSON *state)
{
	struct service *s = l->own;
	char *drop_in = path_join(s->folder, UNIT_DROP_IN), *remedy = how_to_put_back(s, "restart");
	bool is_left_over = has_our_drop_in(state) || file_exists(drop_in);
	char *why = find_obstacle(l, state, is_left_over);

	s->obstacle = why ? xasprintf("%s %s", l->owner, why) : NULL;
	l->mismatch = is_left_over ? xasprintf("%s has a change that qwendiag has not put back; "
	                                       "--resume that run, or run: %s",
	                                       l->owner, remedy)
	                           : xstrdup(s->obstacle);
	free(why);
	free(remedy);
	free(drop_in);
}

static int describe(struct launcher *l, const cJSON *state, struct error *err)
{
	struct service *s = l->own;
	bool is_user = s->unit.scope == SCOPE_USER;
	const char *run = is_user ? json_string(s->unit.inherited, "XDG_RUNTIME_DIR") : "/run";
	struct strlist drop_ins = { 0 };

	if (!run)
		return error_setup(err, "your systemd has no XDG_RUNTIME_DIR; log in again");
	s->systemctl = is_user ? "systemctl --user" : "systemctl";
	s->folder = xasprintf("%s/systemd/%s/%s.d", run, is_user ? "user" : "system", s->unit.name);
	script_words(json_string_or(state, "DropInPaths", ""), &drop_ins);
	for (size_t i = 0; i < drop_ins.count; i++)
		if (!text_equal(path_base(drop_ins.items[i]), UNIT_DROP_IN))
			xreplace(&s->last_drop_in, drop_ins.items[i]);
	strlist_release(&drop_ins);
	clock_gettime(CLOCK_REALTIME, &s->started);
	l->owner = xasprintf("the systemd %sunit '%s'", is_user ? "user " : "", s->unit.name);
	l->url = launch_config_url(&l->base);
	if (!command_dialect(l->base.command) &&
	    text_mentions(l->base.command,
	                  "docker compose |docker-compose |podman compose |podman-compose "))
		return error_input(err,
		                   "%s only runs Compose; give its file with --compose instead",
		                   l->owner);
	return 0;
}

const struct unit *launcher_unit(const struct launcher *l)
{
	return &((const struct service *)l->own)->unit;
}

struct launcher *launcher_for_systemd(struct loop *loop, const char *unit, bool to_restart,
                                      struct error *err)
{
	static const struct launcher_kind kind = {
		.reread = reread,
		.start = start,
		.has_ended = has_ended,
		.stop = stop,
		.inherit = inherit,
		.finds_running = finds_running,
		.restore = restore,
		.recipe = recipe,
		.release = release,
		.poll_seconds = 0.5,
	};
	struct service *s = xcalloc(1, sizeof(*s));
	struct launcher *l = launcher_new(&kind, s, loop);
	enum unit_scope scope;
	cJSON *state = systemd_find(loop, unit, &scope, err);

	if (!state || systemd_read(loop, scope, state, &s->unit, &l->base, err) < 0 ||
	    describe(l, state, err) < 0) {
		launcher_finish(l, err);
		l = NULL;
	} else if (to_restart) {
		check_control(l, state);
	}
	cJSON_Delete(state);
	return l;
}
