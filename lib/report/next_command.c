#include "report/next_command.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "report/phrase.h"
#include "scenario/scenario.h"
#include "server/patch.h"

struct buf next_command_begin(const char *program, const char *command)
{
	struct buf line = { 0 };

	quote_argument(&line, program);
	quote_argument(&line, command);
	return line;
}

/* Named after what stands before the secret: "$X_API_KEY" for "X-Api-Key: ". */
static void add_variable(struct buf *line, const char *before)
{
	size_t end = strlen(before);

	while (end && !is_alpha(before[end - 1]))
		end--;

	size_t start = end;

	while (start && (is_alpha(before[start - 1]) || strchr("-_", before[start - 1])))
		start--;
	start += strspn(before + start, "-");
	buf_adds(line, start < end ? "\"$" : "\"$SECRET");
	for (size_t i = start; i < end; i++)
		buf_addc(line, (char)(is_alpha(before[i]) ? before[i] & ~0x20 : '_'));
	buf_addc(line, '"');
}

void next_command_add(struct buf *line, const char *option, const char *value)
{
	if (!value)
		return;

	struct buf text = redacted(value);

	quote_argument(line, option);
	buf_addc(line, ' ');
	for (char *p = text.data, *secret; p; p = secret ? secret + strlen(REDACTED) : NULL) {
		secret = strstr(p, REDACTED);
		if (secret)
			*secret = '\0';
		if (*p || !text.len)
			quote_shell(line, p);
		if (secret)
			add_variable(line, p);
	}
	buf_release(&text);
}

static bool is_bundled(const char *name)
{
	struct strlist names = { 0 };

	scenario_bundled_names(&names);

	bool is = strlist_has(&names, name);

	strlist_release(&names);
	return is;
}

void next_command_add_scenario(struct buf *line, const struct rundir *dir,
                               const struct task_record *task)
{
	const char *source = text_or(task->source, "-");
	/* Standard input, or a file that is gone, lives on in the run directory. */
	bool is_gone = text_equal(source, "-") || text_starts(source, "/dev/") ||
	               (source[0] == '/' && !file_exists(source));
	/* A stranger's run may name a bundled scenario, but no file and no option. */
	bool is_barred = dir->is_foreign && !is_bundled(source);
	char *stored = xasprintf("%s/scenarios/%s", dir->path, path_base(text_or(task->file, "")));

	quote_argument(line, is_gone || is_barred ? stored : source);
	next_command_add(line, "--context", task->size ? format_size(task->size).s : NULL);
	free(stored);
}

void next_command_add_saved(struct buf *line, const struct rundir *dir, const struct trial *trial)
{
	char *path = xasprintf("%s/%s/request.json", dir->path, trial->saved);

	/* Given the folder, qwendiag follows no link in it. */
	if (dir->is_foreign)
		*strrchr(path, '/') = '\0';
	quote_argument(line, path);
	free(path);
}

static void add_if(struct buf *line, const char *option, const char *value, bool only_secrets)
{
	struct buf text = redacted(value);

	if (!only_secrets || strstr(text.data, REDACTED))
		next_command_add(line, option, value);
	buf_release(&text);
}

/* --resume reads a script again, so it lacks only a typed command that was not stored whole. */
static bool is_lost_to_resume(const struct launch_spec *launcher)
{
	char *stored = command_excerpt(text_or(launcher->command, ""));
	bool is_lost = strstr(stored, REDACTED) && !launcher->script && !launcher->from_config;

	free(stored);
	return is_lost;
}

static void add_command(struct buf *line, const struct launch_spec *launcher)
{
	const char *command = text_or(launcher->command, "");
	char *file = launcher->script ? xasprintf("@%s", launcher->script) : NULL;

	if (launcher->slurm)
		next_command_add(line, "--slurm", launcher->script);
	else if (!file && command_is_excerpt(command))
		buf_adds(line, " --server \"$SERVER_COMMAND\"");
	else
		next_command_add(line, "--server", file ? file : *command ? command : NULL);
	free(file);
}

static void add_launcher(struct buf *line, const struct launch_spec *launcher, bool only_secrets)
{
	struct buf whole = { 0 };

	if (!launcher || launcher->is_found || (only_secrets && !is_lost_to_resume(launcher)))
		return;
	if (!launcher->from_config) {
		add_command(line, launcher);
		for (size_t i = 0; i < launcher->compose.count; i++)
			next_command_add(line, "--compose", launcher->compose.items[i]);
		next_command_add(line, "--systemd", launcher->systemd);
	}
	next_command_add(line, "--service", launcher->service);

	/* Its paths, and qwendiag.yaml, are relative to where the run began. */
	buf_adds(&whole, "cd");
	quote_argument(&whole, launcher->folder);
	buf_addf(&whole, " && %s", line->data);
	buf_release(line);
	*line = whole;
}

static void add_access(struct buf *line, struct server_access access, bool only_secrets)
{
	const struct server_record *server = access.server;

	/* Pasted, a stranger's server and command would pass for the user's own choice. */
	if (access.is_foreign)
		return;
	if (!server->simulated) {
		if (!access.launcher || !access.launcher->gives_url)
			add_if(line, "--url",
			       access.launcher && access.launcher->url ? access.launcher->url
			                                               : server->url,
			       only_secrets);
		if (!access.requests_name_model)
			add_if(line, "--model", server->model, only_secrets);
		add_if(line, "--ca-file", server->ca_file, only_secrets);
	}
	add_launcher(line, access.launcher, only_secrets);
	for (size_t i = 0; i < server->headers.count; i++)
		add_if(line, "-H", server->headers.items[i], only_secrets);
}

static void add_fields(struct buf *line, const struct settings *settings, bool only_secrets)
{
	struct strlist assignments = { 0 };

	patch_assignments(settings->set, &assignments);
	for (size_t i = 0; i < assignments.count; i++)
		add_if(line, "--set", assignments.items[i], only_secrets);
	strlist_release(&assignments);
}

void next_command_add_server(struct buf *line, struct server_access access)
{
	const struct settings *settings = access.settings;
	const struct protocol *api = settings && settings->api ? settings->api : access.server->api;
	struct buf fail_on = { 0 };

	if (access.server->simulated)
		quote_argument(line, "--demo");
	add_access(line, access, false);
	next_command_add(line, "--api", api ? api->name : NULL);
	if (!settings)
		return;
	add_fields(line, settings, false);
	/* The next command may not have the slots that were added for this one. */
	if (settings->fills_slots || settings->slots)
		buf_adds(line, " -j auto");
	else if (settings->concurrency > 1)
		buf_addf(line, " -j %lld", (long long)settings->concurrency);
	for (enum mode mode = 0; mode < MODE_COUNT && settings->fail_on != MODES_FAILING; mode++)
		if (settings->fail_on & MODE_BIT(mode))
			buf_addf(&fail_on, "%s%s", fail_on.len ? "," : "", modes[mode].name);
	next_command_add(line, "--fail-on", fail_on.data);
	buf_release(&fail_on);
}

struct buf next_command_watch(const char *program, struct server_access access)
{
	struct buf line = next_command_begin(program, "watch");

	if (access.server->simulated)
		quote_argument(&line, "--demo");
	access.launcher = NULL;
	access.requests_name_model = true;
	add_access(&line, access, false);
	return line;
}

void next_command_add_resume(struct buf *line, const struct rundir *dir)
{
	next_command_add(line, "--resume", dir->path);
	add_access(line, rundir_access(dir), true);
	add_fields(line, &dir->manifest.settings, true);
}

void next_command_add_run(struct buf *line, const struct rundir *dir)
{
	bool is_launched = dir->manifest.launcher && !dir->manifest.launcher->is_found &&
	                   !dir->manifest.server.simulated;

	quote_argument(line, dir->path);
	add_access(line, rundir_access(dir), !is_launched);
}

cJSON *next_commands_json(const char *command)
{
	return json_new_strings(&(struct strlist){ (char **)&command, command != NULL });
}
