/* The YAML file that vLLM and SGLang take with --config. */
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "config/drafts.h"
#include "config/reading.h"
#include "input/doc.h"

static char *scalar_text(const cJSON *value)
{
	return value->valuestring ? xstrdup(value->valuestring) : json_text(value);
}

/* As vLLM and SGLang read such a file: true is a switch, and false is left out. */
static void add_file_entry(struct strlist *words, const cJSON *entry)
{
	if (doc_truth(entry) == 0 || cJSON_IsNull(entry))
		return;
	strlist_addf(words, "--%s", entry->string);
	if (cJSON_IsObject(entry))
		strlist_take(words, json_text(entry));
	else if (doc_truth(entry) < 0 && !cJSON_IsArray(entry))
		strlist_take(words, scalar_text(entry));
	json_foreach(item, cJSON_IsArray(entry) ? entry : NULL)
		strlist_take(words, scalar_text(item));
}

/* A file that is not on this machine gives NULL, and is no error. */
static int load_file(const struct launch_config *launch, const char *given, cJSON **file,
                     struct error *err)
{
	char *path = given ? launch_config_host_path(launch, given) : NULL;
	struct doc doc = { path, err, DOC_FOR_PYYAML };
	struct buf text = { 0 };
	bool exists = path && file_exists(path);
	char *draft =
		exists && launch->drafts ? drafts_read(launch->drafts, path, DOC_MAX_BYTES) : NULL;

	if (draft)
		buf_adds(&text, draft);
	*file = draft || (exists && doc_read(&doc, &text) == 0)
	                ? doc_parse_yaml(&doc, buf_str(&text), text.len)
	                : NULL;
	buf_release(&text);
	free(draft);
	free(path);
	return exists && !*file ? -1 : 0;
}

static cJSON *read_file(const struct launch_config *launch, const char *given)
{
	struct error checked_already;
	cJSON *file;

	load_file(launch, given, &file, &checked_already);
	return file;
}

/* The --config file's first key that turns off a default; one of keys, unless that is NULL. */
static char *first_false(const struct launch_config *launch, const char *keys)
{
	const cJSON *defaults = dialect_get(launch->dialect, "launch.on_by_default");
	struct args args = launch_config_args(launch);
	cJSON *file = defaults ? read_file(launch, args_get(&args, "--config")) : NULL;
	char *key = NULL;

	json_foreach(entry, cJSON_IsObject(file) ? file : NULL)
		if (!key && doc_truth(entry) == 0 && data_has(defaults, entry->string) &&
		    (!keys || text_is_one_of(entry->string, keys)))
			key = xstrdup(entry->string);
	cJSON_Delete(file);
	strlist_release(&args.words);
	return key;
}

char *launch_config_file_denial(const struct launch_config *launch)
{
	return first_false(launch, NULL);
}

bool launch_config_file_denies_caching(const struct launch_config *launch)
{
	char *key = first_false(launch, "enable-prefix-caching enable_prefix_caching");
	bool denies = key != NULL;

	free(key);
	return denies;
}

int launch_config_check_file(const struct launch_config *launch, struct error *err)
{
	/* Another program's --config need not be YAML. */
	bool is_yaml = dialect_has(launch->dialect, "launch.yaml_config");
	struct args args = launch_config_args(launch);
	cJSON *file;
	int rc = load_file(launch, is_yaml ? args_get(&args, "--config") : NULL, &file, err);

	cJSON_Delete(file);
	strlist_release(&args.words);
	return rc;
}

struct args launch_config_all_args(const struct launch_config *launch)
{
	struct args given = launch_config_args(launch), all = { launch->dialect };
	bool has_positional = given.words.count && given.words.items[0][0] != '-';

	for (struct arg arg = { 0 }; args_next(&given, &arg);) {
		cJSON *file = launch->dialect != dialect_llama_swap() &&
		                              args_spells(launch->dialect, arg.word, "--config")
		                      ? read_file(launch, arg.value)
		                      : NULL;

		if (!cJSON_IsObject(file))
			strlist_extend(&all.words, &(struct strlist){ given.words.items + arg.start,
			                                              arg.count });
		json_foreach(entry, cJSON_IsObject(file) ? file : NULL) {
			char *option = xasprintf("--%s", entry->string),
			     *negated = xasprintf("--no-%s", entry->string);

			/* The command line outranks the file. */
			if (!args_get(&given, option) && !args_get(&given, negated) &&
			    !(has_positional && text_equal(option, "--model")))
				add_file_entry(&all.words, entry);
			free(option);
			free(negated);
		}
		cJSON_Delete(file);
	}
	strlist_release(&given.words);
	return all;
}
