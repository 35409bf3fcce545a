#include "report/next_command.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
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
	struct buf text = { 0 };

	if (!value)
		return;
	buf_adds(&text, value);
	secret_redact(&text);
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

void next_command_add_scenario(struct buf *line, const struct rundir *dir, const cJSON *entry)
{
	const char *source = json_string_or(entry, "source", "-");
	int64_t size = json_integer(entry, "size", 0);
	/* Standard input, or a file that is gone, lives on in the run directory. */
	bool is_gone = text_equal(source, "-") || text_starts(source, "/dev/") ||
	               (source[0] == '/' && !file_exists(source));
	/* A stranger's run may name a bundled scenario, but no file of ours, and no option. */
	bool is_barred = dir->is_foreign && !is_bundled(source);
	char *stored = xasprintf("%s/scenarios/%s", dir->path,
	                         path_base(json_string_or(entry, "file", "")));

	quote_argument(line, is_gone || is_barred ? stored : source);
	next_command_add(line, "--context", size ? format_size(size).s : NULL);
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
	struct buf text = { 0 };

	buf_adds(&text, value ? value : "");
	secret_redact(&text);
	if (!only_secrets || strstr(text.data, REDACTED))
		next_command_add(line, option, value);
	buf_release(&text);
}

/* A resumed run reads a file again, and so needs only a typed command that it could not store. */
static bool is_lost_to_resume(const cJSON *launcher)
{
	char *stored = command_excerpt(json_string_or(launcher, "command", ""));
	bool is_lost = strstr(stored, REDACTED) && !json_string(launcher, "script") &&
	               !json_true(launcher, "from_config");

	free(stored);
	return is_lost;
}

static void add_command(struct buf *line, const cJSON *launcher)
{
	const char *script = json_string(launcher, "script"),
		   *command = json_string_or(launcher, "command", "");
	char *file = script ? xasprintf("@%s", script) : NULL;

	if (!file && command_is_excerpt(command))
		buf_adds(line, " --server \"$SERVER_COMMAND\"");
	else
		next_command_add(line, "--server", file ? file : *command ? command : NULL);
	free(file);
}

static void add_launcher(struct buf *line, const cJSON *launcher, bool only_secrets)
{
	struct buf whole = { 0 };

	if (!launcher || (only_secrets && !is_lost_to_resume(launcher)))
		return;
	if (!json_true(launcher, "from_config")) {
		add_command(line, launcher);
		json_foreach(path, json_array(launcher, "compose"))
			next_command_add(line, "--compose", cJSON_GetStringValue(path));
	}
	next_command_add(line, "--service", json_string(launcher, "service"));

	/* Its paths, and qwendiag.yaml, are relative to where the run began. */
	buf_adds(&whole, "cd");
	quote_argument(&whole, json_string_or(launcher, "folder", "."));
	buf_addf(&whole, " && %s", line->data);
	buf_release(line);
	*line = whole;
}

static void add_access(struct buf *line, const struct rundir *dir, bool only_secrets)
{
	const cJSON *manifest = dir->manifest, *server = json_get(manifest, "server");

	/* Pasted, these would pass for the user's own choice of a server and a command. */
	if (dir->is_foreign)
		return;
	if (!json_true(server, "simulated")) {
		if (!json_true(json_get(manifest, "launcher"), "gives_url"))
			add_if(line, "--url", json_string(server, "url"), only_secrets);
		/* A watched request names its own model. */
		if (!text_equal(json_string(manifest, "command"), "watch"))
			add_if(line, "--model", json_string(server, "model"), only_secrets);
		add_if(line, "--ca-file", json_string(server, "ca_file"), only_secrets);
	}
	add_launcher(line, json_get(manifest, "launcher"), only_secrets);
	json_foreach(header, json_array(server, "headers"))
		add_if(line, "-H", cJSON_GetStringValue(header), only_secrets);
}

static void add_fields(struct buf *line, const cJSON *manifest, bool only_secrets)
{
	struct strlist assignments = { 0 };

	patch_assignments(json_at(manifest, "settings.set"), &assignments);
	for (size_t i = 0; i < assignments.count; i++)
		add_if(line, "--set", assignments.items[i], only_secrets);
	strlist_release(&assignments);
}

void next_command_add_server(struct buf *line, const struct rundir *dir)
{
	const cJSON *settings = json_get(dir->manifest, "settings");
	struct strlist fail_on = { 0 };

	if (json_true(json_get(dir->manifest, "server"), "simulated"))
		quote_argument(line, "--demo");
	add_access(line, dir, false);
	add_fields(line, dir->manifest, false);
	if (json_integer(settings, "concurrency", 1) > 1)
		buf_addf(line, " -j %lld", (long long)json_integer(settings, "concurrency", 1));
	json_strings(json_array(settings, "fail_on"), &fail_on);

	char *names = strlist_join(&fail_on, ",");

	next_command_add(line, "--fail-on", *names ? names : NULL);
	free(names);
	strlist_release(&fail_on);
}

void next_command_add_resume(struct buf *line, const struct rundir *dir)
{
	next_command_add(line, "--resume", dir->path);
	add_access(line, dir, true);
	add_fields(line, dir->manifest, true);
}

void next_command_add_run(struct buf *line, const struct rundir *dir)
{
	bool is_launched = json_get(dir->manifest, "launcher") &&
	                   !json_true(json_get(dir->manifest, "server"), "simulated");

	quote_argument(line, dir->path);
	add_access(line, dir, !is_launched);
}
