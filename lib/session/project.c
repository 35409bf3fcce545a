#include "session/project.h"

#include <stdlib.h>

#include "base/file.h"
#include "input/pasted.h"
#include "server/patch.h"

static const struct doc_key keys[] = {
	{ "url", DOC_TEXT },
	{ "model", DOC_TEXT },
	{ "headers", DOC_MAP },
	{ "ca_file", DOC_TEXT },
	{ "request", DOC_MAP },
	{ "server", DOC_TEXT },
	{ "compose", DOC_TEXT | DOC_LIST },
	{ "service", DOC_TEXT },
	{ "systemd", DOC_TEXT },
	{ "slurm", DOC_TEXT },
	{ "start", DOC_TEXT },
	{ "stop", DOC_TEXT },
	{ "flags", DOC_MAP },
	{ NULL },
};

static int check_items(const struct doc *doc, cJSON *list, const char *what)
{
	json_foreach(item, list)
		if (doc_expect(doc, item, DOC_TEXT, what) < 0)
			return -1;
	return 0;
}

static int check_launcher(const struct doc *doc, const cJSON *project)
{
	const cJSON *start = json_get(project, "start"), *stop = json_get(project, "stop");
	cJSON *compose = json_get(project, "compose");

	if (!start != !stop)
		return doc_fail(doc, start ? start : stop,
		                "'start' and 'stop' go together; add the other");
	if (compose && (start || json_get(project, "server")))
		return doc_fail(
			doc, compose,
			"'compose' starts the server by itself; remove 'server' and the hooks");
	if (json_get(project, "systemd") && (compose || start || json_get(project, "server")))
		return doc_fail(doc, json_get(project, "systemd"),
		                "'systemd' starts the server by itself; remove 'server', 'compose' "
		                "and the hooks");
	if (json_get(project, "slurm") &&
	    (compose || start || json_get(project, "server") || json_get(project, "systemd")))
		return doc_fail(doc, json_get(project, "slurm"),
		                "'slurm' starts the server by itself; remove the other ways");
	if (!compose && json_get(project, "service"))
		return doc_fail(doc, json_get(project, "service"),
		                "'service' goes with 'compose'; add that");
	return check_items(doc, compose, "a compose file");
}

static int check(const struct doc *doc, cJSON *project)
{
	doc_drop_extensions(project);
	if (doc_check(doc, project, keys, "this file") < 0 ||
	    doc_check_fields(doc, json_get(project, "request")) < 0)
		return -1;
	json_foreach(flag, json_get(project, "flags"))
		if (doc_expect(doc, flag, DOC_TEXT | DOC_LIST, "a flag") < 0 ||
		    check_items(doc, flag, "a flag's change") < 0)
			return -1;
	return check_items(doc, json_get(project, "headers"), "a header's value") < 0
	               ? -1
	               : check_launcher(doc, project);
}

/* To pass over a misnamed file would test another server, with other settings. */
static cJSON *without_file(struct error *err)
{
	static const char *const near_names[] = { "qwendiag.yml", PROJECT_FILE ".txt" };

	for (size_t i = 0; i < ARRAY_LEN(near_names); i++) {
		if (file_exists(near_names[i])) {
			error_input(err, "%s: only " PROJECT_FILE " is read; rename it",
			            near_names[i]);
			return NULL;
		}
	}
	return json_new_object();
}

/* The file can run commands and say where the key goes, so it must be the user's own choice. */
static int check_place(struct error *err)
{
	if ((file_exists("run.json") && file_exists("trials.jsonl")) ||
	    (file_exists("facts.json") && file_exists("request.json")))
		return error_input(err, PROJECT_FILE ": this lies in a stored run, which may be a "
		                                     "stranger's; work from another folder");
	return 0;
}

cJSON *project_load(struct error *err)
{
	struct doc doc = { PROJECT_FILE, err };
	struct buf text = { 0 };

	if (!file_exists(PROJECT_FILE))
		return without_file(err);
	if (check_place(err) < 0 || doc_read(&doc, &text) < 0)
		return NULL;
	pasted_unwrap(&text);

	cJSON *project = doc_parse_yaml(&doc, buf_str(&text), text.len);

	buf_release(&text);
	if (cJSON_IsNull(project)) {
		cJSON_Delete(project);
		return json_new_object();
	}
	patch_hide_secrets(json_get(project, "request"));
	if (project && check(&doc, project) == 0)
		return project;
	cJSON_Delete(project);
	return NULL;
}

static int define(struct flag_list *defined, const char *name, const cJSON *edit, struct error *err)
{
	char *definition = xasprintf("%s=%s", name, edit->valuestring);
	int rc = flags_define(defined, definition, err);

	free(definition);
	return rc < 0 ? error_prefix(err, PROJECT_FILE ":%d: ", json_line(edit)) : 0;
}

static int read_flags(struct flag_list *defined, const cJSON *project, struct error *err)
{
	json_foreach(flag, json_get(project, "flags")) {
		if (cJSON_IsString(flag) && define(defined, flag->string, flag, err) < 0)
			return -1;
		json_foreach(edit, flag)
			if (define(defined, flag->string, edit, err) < 0)
				return -1;
	}
	return 0;
}

int project_flags(struct flag_list *defined, const struct strlist *defines, const cJSON *project,
                  struct error *err)
{
	struct flag_list from_file = { 0 };
	int rc = read_flags(&from_file, project, err);

	for (size_t i = 0; i < defines->count && rc == 0; i++)
		if (flags_define(defined, defines->items[i], err) < 0)
			rc = error_prefix(err, "--define: ");
	rc = rc < 0 ? -1 : (int)defined->count;
	for (size_t i = 0; i < from_file.count; i++)
		flag_list_add(defined, from_file.flags[i].name, &from_file.flags[i].edits);
	flag_list_release(&from_file);
	return rc;
}
