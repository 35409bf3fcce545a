/* Asking systemd about a service. Nothing here changes one. */
#include "launch/systemd.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "input/doc.h"
#include "input/script.h"
#include "input/text_file.h"

enum { QUERY_SECONDS = 60 };

#define PROPERTIES                                                                                 \
	"Id,LoadState,FragmentPath,DropInPaths,NeedDaemonReload,Transient,User,RefuseManualStart," \
	"RefuseManualStop,BoundBy,UpheldBy,TriggeredBy,Conflicts,ConflictedBy,ActiveState,Job,"    \
	"MainPID,NRestarts,Result,ExecMainCode,ExecMainStatus"

bool systemd_ask(struct loop *loop, enum unit_scope scope, const char *verb, const char *name,
                 struct buf *said)
{
	struct strlist argv = { 0 };

	strlist_split(&argv, scope == SCOPE_USER ? "systemctl --user" : "systemctl", ' ');
	strlist_split(&argv, verb, ' ');
	if (name) {
		strlist_add(&argv, "--");
		strlist_add(&argv, name);
	}

	int code = proc_run(loop, &argv, NULL, QUERY_SECONDS, said, NULL);

	strlist_release(&argv);
	return code == 0;
}

/* Takes the list's NAME=VALUE items, and empties it. */
static void take_pairs(cJSON *object, struct strlist *pairs)
{
	for (size_t i = 0; i < pairs->count; i++) {
		char *pair = pairs->items[i];
		size_t len = assignment_name(pair);

		pair[len] = '\0';
		if (len)
			json_set_string(object, pair, pair + len + 1);
	}
	strlist_release(pairs);
}

cJSON *systemd_show(struct loop *loop, enum unit_scope scope, const char *name)
{
	cJSON *state = json_new_object();
	struct strlist lines = { 0 };
	struct buf said = { 0 };

	if (systemd_ask(loop, scope, "show -p " PROPERTIES, name, &said))
		strlist_split(&lines, buf_str(&said), '\n');
	take_pairs(state, &lines);
	buf_release(&said);
	return state;
}

/* systemctl would take a pattern, a path or a number for something else. */
static int check_name(const char *given, const char *name, struct error *err)
{
	if (text_starts(given, "user@") && strchr(given, ':'))
		return error_setup(err, "'%s' is another user's unit; run qwendiag as that user",
		                   given);
	if (text_ends(name, "@") || text_ends(name, "@.service"))
		return error_input(err, "'%s' is a template; give an instance, as in %.*sNAME",
		                   name, (int)strcspn(name, "@") + 1, name);
	if (!*name || strpbrk(name, "*?[/ "))
		return error_input(err, "'%s' is no unit's name; give one such as ollama.service",
		                   name);
	return 0;
}

static bool exists(const cJSON *state)
{
	return !text_equal(json_string_or(state, "LoadState", "not-found"), "not-found");
}

static int check_found(const char *name, const cJSON *system, const cJSON *user, struct error *err)
{
	const cJSON *state = exists(user) ? user : system;
	const char *option = exists(user) ? " --user" : "";

	if (exists(system) && exists(user))
		return error_input(err,
		                   "both the system and you have a unit '%s'; give --systemd "
		                   "system:%s or --systemd user:%s",
		                   name, name, name);
	if (!json_first(system) && !json_first(user))
		return error_setup(err, "systemctl does not run here, or systemd does not answer "
		                        "it; start the server with --server instead");
	if (!exists(state))
		return error_input(err,
		                   "there is no systemd unit '%s' %s; 'systemctl [--user] "
		                   "list-unit-files' has the names",
		                   name,
		                   !json_first(user)     ? "of the system"
		                   : !json_first(system) ? "of yours"
		                                         : "of the system or of yours");
	if (!text_equal(json_string(state, "LoadState"), "loaded"))
		return error_setup(err,
		                   "systemd has not loaded '%s' (%s); see 'systemctl%s status %s'",
		                   name, json_string(state, "LoadState"), option, name);
	if (!text_ends(json_string(state, "Id"), ".service"))
		return error_input(err, "'%s' is no service; give the one that runs the server",
		                   name);
	return 0;
}

cJSON *systemd_find(struct loop *loop, const char *given, enum unit_scope *scope, struct error *err)
{
	bool only_user = text_starts(given, "user:"), only_system = text_starts(given, "system:");
	const char *name = only_user || only_system ? strchr(given, ':') + 1 : given;

	if (check_name(given, name, err) < 0)
		return NULL;

	cJSON *system = only_user ? NULL : systemd_show(loop, SCOPE_SYSTEM, name);
	cJSON *user = only_system ? NULL : systemd_show(loop, SCOPE_USER, name);
	cJSON *state = check_found(name, system, user, err) < 0
	                       ? NULL
	                       : json_copy(exists(user) ? user : system);

	*scope = exists(user) ? SCOPE_USER : SCOPE_SYSTEM;
	cJSON_Delete(system);
	cJSON_Delete(user);
	return state;
}

static void read_inherited(struct loop *loop, const char *user, struct unit *unit)
{
	const struct passwd *account = unit->scope == SCOPE_SYSTEM ? getpwnam(user) : NULL;
	struct strlist pairs = { 0 };
	struct buf said = { 0 };

	if (account) {
		json_set_string(unit->inherited, "HOME", account->pw_dir);
		json_set_string(unit->inherited, "USER", account->pw_name);
	}
	if (systemd_ask(loop, unit->scope, "show-environment", NULL, &said))
		script_words(buf_str(&said), &pairs);
	take_pairs(unit->inherited, &pairs);
	buf_release(&said);
}

int systemd_read(struct loop *loop, enum unit_scope scope, const cJSON *state, struct unit *unit,
                 struct launch_config *launch, struct error *err)
{
	struct strlist paths = { 0 };
	int rc = 0;

	unit_init(unit, json_string(state, "Id"), scope);
	unit->is_here = true;
	read_inherited(loop, json_string_or(state, "User", ""), unit);
	strlist_add(&paths, json_string_or(state, "FragmentPath", ""));
	script_words(json_string_or(state, "DropInPaths", ""), &paths);
	for (size_t i = 0; i < paths.count && rc == 0; i++) {
		const char *path = paths.items[i];
		struct buf text = { 0 };

		if (text_equal(path_base(path), UNIT_DROP_IN))
			continue;
		if (doc_read(&(struct doc){ path, err, DOC_FOR_SHELL }, &text) < 0)
			rc = error_append(
				err,
				"; it is part of '%s', so use sudo, or daemon-reload if it is gone",
				unit->name);
		else
			rc = unit_add_file(unit, path, buf_str(&text), err);
		buf_release(&text);
	}
	strlist_release(&paths);
	if (rc == 0 && unit_resolve(unit, launch, err) < 0)
		rc = error_prefix(err, "%s: ", unit->name);
	return rc;
}

/* Below the slices stands a unit. If that is a user's manager, the same again below it. */
static char *unit_on_line(const char *line, uid_t uid)
{
	char *path = xstrndup(line, strcspn(line, "\n")), *manager = xstrdup("system"),
	     *unit = NULL;
	struct strlist parts = { 0 };

	strlist_split(&parts, path, '/');
	for (size_t i = 1; i < parts.count; i++) {
		/* An underscore guards a name that the kernel might take for its own. */
		const char *name = parts.items[i] + (*parts.items[i] == '_');

		if (text_starts(name, "user@") && text_ends(name, ".service")) {
			unsigned long owner = strtoul(name + strlen("user@"), NULL, 10);

			xtake(&manager,
			      owner == uid ? xstrdup("user") : xasprintf("user@%lu", owner));
		} else if (!text_ends(name, ".slice")) {
			unit = text_ends(name, ".service") ? xasprintf("%s:%s", manager, name)
			                                   : NULL;
			break;
		}
	}
	strlist_release(&parts);
	free(manager);
	free(path);
	return unit;
}

/* Both hierarchies may be listed, of which systemd need use only one. */
char *systemd_unit_in(const char *cgroups, uid_t uid)
{
	char *unit = unit_on_line(text_or(strstr(cgroups, ":name=systemd:/"), ""), uid);

	return unit ? unit : unit_on_line(text_or(strstr(cgroups, "0::/"), ""), uid);
}

char *systemd_unit_of(struct loop *loop, pid_t pid, pid_t *main_pid)
{
	char *path = xasprintf("/proc/%ld/cgroup", (long)pid);
	struct buf cgroups = { 0 };
	struct error ignored;
	char *unit = file_read_text(path, &cgroups, &ignored) == 0
	                     ? systemd_unit_in(buf_str(&cgroups), geteuid())
	                     : NULL;

	*main_pid = 0;
	if (unit && !text_starts(unit, "user@")) {
		enum unit_scope scope = text_starts(unit, "user:") ? SCOPE_USER : SCOPE_SYSTEM;
		cJSON *state = systemd_show(loop, scope, strchr(unit, ':') + 1);

		/* In a container the path may be the host's, whose systemd is out of reach. */
		if (!json_first(state))
			xreplace(&unit, NULL);
		*main_pid = (pid_t)strtol(json_string_or(state, "MainPID", "0"), NULL, 10);
		cJSON_Delete(state);
	}
	buf_release(&cgroups);
	free(path);
	return unit;
}
