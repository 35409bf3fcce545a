#include "config/launch_file.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/pattern.h"
#include "base/text.h"
#include "config/command.h"
#include "config/compose_file.h"
#include "config/kubernetes.h"
#include "config/router.h"
#include "config/unit_file.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "input/shell.h"
#include "input/text_file.h"
#include "input/windows_script.h"

enum { SAMPLE_BYTES = 1 << 20, BINARY_BYTES = 512 };

/* Reading each kind */

static char *without_execstart(const char *text)
{
	const char *command = text + strcspn(text, "=");

	/* These prefixes are systemd's, and say how to run the program. */
	return xstrdup(command + strspn(command, "=-+!: "));
}

static const struct reader {
	const char *kind;
	/* A kind has one of these, or is a unit's or a router's. */
	char *(*shell_text)(const char *text);
	cJSON *(*services)(const char *path, const char *text, struct error *err);
} readers[] = {
	[FILE_UNKNOWN] = { "unknown", xstrdup },
	[FILE_LOG] = { "log" },
	[FILE_SCRIPT] = { "script", xstrdup },
	[FILE_SBATCH] = { "sbatch", xstrdup },
	[FILE_EXECSTART] = { "execstart", without_execstart },
	[FILE_CMD] = { "cmd", windows_cmd_as_posix },
	[FILE_POWERSHELL] = { "powershell", windows_powershell_as_posix },
	[FILE_COMPOSE] = { "compose", .services = compose_text_services },
	[FILE_UNIT] = { "unit" },
	[FILE_PRESETS] = { "presets" },
	[FILE_SWAP] = { "swap" },
	[FILE_KUBERNETES] = { "kubernetes", .services = kubernetes_services },
	[FILE_HELM] = { "helm", .services = helm_services },
};

static bool is_router(const struct launch_file *file, enum router_kind *kind)
{
	*kind = file->kind == FILE_SWAP ? ROUTER_SWAP : ROUTER_PRESETS;
	return file->kind == FILE_SWAP || file->kind == FILE_PRESETS;
}

int launch_file_refuse(const struct launch_file *file, struct error *err)
{
	return error_input(err, "%s is %s; %s", path_shown(file->path), file->title, file->instead);
}

char *launch_file_shell_text(const struct launch_file *file)
{
	return readers[file->kind].shell_text(buf_str(&file->text));
}

bool launch_file_names_servers(const struct launch_file *file)
{
	enum router_kind router;

	return is_router(file, &router) || readers[file->kind].services;
}

int launch_file_servers(const struct launch_file *file, struct strlist *names, struct error *err)
{
	const char *text = buf_str(&file->text);
	enum router_kind router;

	if (is_router(file, &router))
		return router_file_models(router, file->path, text, names, err);
	if (!readers[file->kind].services)
		return 0;

	cJSON *services = readers[file->kind].services(file->path, text, err);
	int rc = services ? 0 : -1;

	compose_model_servers(services, names);
	cJSON_Delete(services);
	return rc;
}

static int read_shell(const struct launch_file *file, struct launch_config *launch,
                      struct error *err)
{
	char *text = launch_file_shell_text(file);
	char *command = command_repair(text, err);
	int rc = command ? 0 : error_prefix(err, "%s: ", path_shown(file->path));

	if (command)
		launch_config_init(launch, CONFIG_SHELL, command);
	free(command);
	free(text);
	return rc;
}

int launch_file_read(const struct launch_file *file, const char *name, struct launch_config *launch,
                     struct error *err)
{
	const struct reader *reader = &readers[file->kind];
	const char *text = buf_str(&file->text);
	enum router_kind router;

	if (reader->shell_text)
		return read_shell(file, launch, err);
	if (file->kind == FILE_UNIT)
		return unit_file_read(launch, file->path, text, err);
	if (is_router(file, &router))
		return router_file_read(launch, router, file->path, text, name, err);
	if (!reader->services)
		return launch_file_refuse(file, err);

	cJSON *services = reader->services(file->path, text, err);
	int rc = services ? compose_service_read(launch, services, name, err) : -1;

	cJSON_Delete(services);
	return rc;
}

/* Recognising */

static struct pattern *compile(const cJSON *source)
{
	struct error err;
	struct pattern *pattern = pattern_new(source->valuestring, &err);

	if (!pattern)
		data_bug(&err);
	return pattern;
}

static bool matches(const char *text, const cJSON *source)
{
	struct pattern *pattern = source ? compile(source) : NULL;
	bool found = !pattern || pattern_matches(pattern, text, strlen(text));

	pattern_free(pattern);
	return found;
}

static bool has_logged_line(const char *text)
{
	struct strlist lines = { 0 };
	bool found = false;

	strlist_split(&lines, text, '\n');
	json_foreach(signature, dialects_gather("log.signatures")) {
		struct pattern *pattern = compile(signature);

		/* A script may quote a server's log, in a comment or to wait for a line. */
		for (size_t i = 0; i < lines.count && !found; i++)
			found = pattern_matches(pattern, lines.items[i], strlen(lines.items[i])) &&
			        *lines.items[i] != '#' &&
			        !text_mentions(lines.items[i], "grep |echo |awk |sed -");
		pattern_free(pattern);
	}
	strlist_release(&lines);
	return found;
}

static char *first_line(const char *text)
{
	while (is_among(*(text = text_skip_space(text)), "#;") || text_starts(text, "---"))
		text = shell_next_line(text);

	size_t brackets = strspn(text, "[{ \t\n");

	return xstrndup(text, brackets + strcspn(text + brackets, "\n"));
}

static bool fits(const cJSON *entry, const char *name, const char *opening, const char *text)
{
	if (!matches(name, json_get(entry, "named")) || !matches(opening, json_get(entry, "opens")))
		return false;
	json_foreach(source, json_get(entry, "has"))
		if (!matches(text, source))
			return false;
	if (json_true(entry, "logged"))
		return has_logged_line(text);
	return !json_true(entry, "serves") || options_dialect(text) ||
	       (strlen(text) <= COMMAND_MAX_BYTES && command_dialect(text));
}

/* The start of the text, as it would be had it been saved plainly. False if it is binary. */
static bool take_sample(const struct buf *text, struct buf *sample)
{
	const char *p = buf_str(text), *end = p + text->len;

	/* A log that was truncated under its writer starts with NULs. */
	while (p < end && !*p)
		p++;

	bool is_text = !memchr(p, '\0', MIN((size_t)(end - p), BINARY_BYTES));

	for (; p < end && sample->len < SAMPLE_BYTES; p++)
		if (*p && (*p != '\r' || p[1] != '\n'))
			buf_add(sample, *p == '\r' ? "\n" : p, 1);
	pasted_unwrap(sample);
	return is_text;
}

void launch_file_recognise(struct launch_file *file)
{
	struct buf sample = { 0 };
	bool is_text = take_sample(&file->text, &sample);
	char *opening = first_line(buf_str(&sample));
	const cJSON *entry = is_text ? json_first(data_file("launch-files")) : NULL;

	while (entry && !fits(entry, path_base(file->path), opening, buf_str(&sample)))
		entry = entry->next;
	file->kind = FILE_REFUSED;
	for (size_t i = 0; i < ARRAY_LEN(readers); i++)
		if (text_equal(readers[i].kind, json_string(entry, "kind")))
			file->kind = (enum launch_file_kind)i;
	file->title = json_string_or(entry, "title", "not text");
	file->instead = is_text ? json_string(entry, "instead")
	                        : "if it is packed, unpack it; otherwise give the command that "
	                          "starts the server, or its log";
	free(opening);
	buf_release(&sample);
}

static bool add_piece(void *arg, const char *piece, size_t len)
{
	struct launch_file *file = arg;

	buf_add(&file->text, piece, len);
	return file->text.len <= (file->is_piped ? FILE_MAX_BYTES : SAMPLE_BYTES);
}

int launch_file_open(struct launch_file *file, const char *path, struct error *err)
{
	struct stat info;

	*file = (struct launch_file){ path };
	if (dir_exists(path))
		return error_input(err, "'%s' is a folder; name a file in it", path);
	file->is_piped = text_equal(path, "-") || text_starts(path, "/dev/std") ||
	                 (stat(path, &info) == 0 && !S_ISREG(info.st_mode));

	int cause = file_read_pieces(path, add_piece, file);

	if (cause)
		return error_input(err, "cannot read '%s': %s", path, strerror(cause));
	if (file->text.len > FILE_MAX_BYTES)
		return error_input(err, "%s is over 128 MiB; if it is a log, give it with --log",
		                   path_shown(path));
	launch_file_recognise(file);
	if (file->kind == FILE_REFUSED || file->kind == FILE_LOG)
		return 0;
	if (file->is_piped) {
		buf_replace(&file->text, "\r\n", "\n");
	} else {
		bool is_yaml = readers[file->kind].services || file->kind == FILE_SWAP;

		buf_release(&file->text);
		if (doc_read(&(struct doc){ path, err, is_yaml ? DOC_FOR_COMPOSE : DOC_FOR_SHELL },
		             &file->text) < 0)
			return -1;
	}
	pasted_unwrap(&file->text);
	return 0;
}

int launch_file_for_server(const char *path, struct buf *text, struct error *err)
{
	struct launch_file file = { path, *text };

	launch_file_recognise(&file);
	if (file.kind == FILE_COMPOSE)
		return FILE_COMPOSE;
	if (!readers[file.kind].shell_text || file.kind == FILE_CMD || file.kind == FILE_POWERSHELL)
		return launch_file_refuse(&file, err);
	pasted_unwrap(text);
	file.text = *text;

	char *command = launch_file_shell_text(&file);

	buf_truncate(text, 0);
	buf_adds(text, command);
	free(command);
	return FILE_SCRIPT;
}
