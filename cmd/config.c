#include "config.h"

#include "base/file.h"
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

static int check_launcher(const struct doc *doc, const cJSON *config)
{
	const cJSON *start = json_get(config, "start"), *stop = json_get(config, "stop");
	cJSON *compose = json_get(config, "compose");

	if (!start != !stop)
		return doc_fail(doc, start ? start : stop,
		                "'start' and 'stop' go together; add the other");
	if (compose && (start || json_get(config, "server")))
		return doc_fail(
			doc, compose,
			"'compose' starts the server by itself; remove 'server' and the hooks");
	if (!compose && json_get(config, "service"))
		return doc_fail(doc, json_get(config, "service"),
		                "'service' goes with 'compose'; add that");
	return check_items(doc, compose, "a compose file");
}

static int check(const struct doc *doc, cJSON *config)
{
	doc_drop_extensions(config);
	if (doc_check(doc, config, keys, "this file") < 0 ||
	    doc_check_fields(doc, json_get(config, "request")) < 0)
		return -1;
	json_foreach(flag, json_get(config, "flags"))
		if (doc_expect(doc, flag, DOC_TEXT | DOC_LIST, "a flag") < 0 ||
		    check_items(doc, flag, "a flag's change") < 0)
			return -1;
	return check_items(doc, json_get(config, "headers"), "a header's value") < 0
	               ? -1
	               : check_launcher(doc, config);
}

/* Passing over one of these would test another server, with other settings. */
static cJSON *without_file(struct error *err)
{
	static const char *const near_names[] = { "qwendiag.yml", CONFIG_FILE ".txt" };

	for (size_t i = 0; i < ARRAY_LEN(near_names); i++) {
		if (file_exists(near_names[i])) {
			error_input(err, "%s: only " CONFIG_FILE " is read; rename it",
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
		return error_input(err, CONFIG_FILE ": this lies in a stored run, which may be a "
		                                    "stranger's; work from another folder");
	return 0;
}

cJSON *config_load(struct error *err)
{
	struct doc doc = { CONFIG_FILE, err };
	struct buf text = { 0 };

	if (!file_exists(CONFIG_FILE))
		return without_file(err);
	if (check_place(err) < 0 || doc_read(&doc, &text) < 0)
		return NULL;
	doc_unwrap(&text);

	cJSON *config = doc_parse_yaml(&doc, buf_str(&text), text.len);

	buf_release(&text);
	if (cJSON_IsNull(config)) {
		cJSON_Delete(config);
		return json_new_object();
	}
	patch_hide_secrets(json_get(config, "request"));
	if (config && check(&doc, config) == 0)
		return config;
	cJSON_Delete(config);
	return NULL;
}
