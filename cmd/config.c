#include "config.h"

#include "base/file.h"
#include "chat/patch.h"

static const struct doc_key keys[] = {
	{ "url", DOC_TEXT },     { "model", DOC_TEXT },  { "headers", DOC_MAP },
	{ "ca_file", DOC_TEXT }, { "request", DOC_MAP }, { NULL },
};

static int check(const struct doc *doc, cJSON *config)
{
	if (doc_check(doc, config, keys, "this file") < 0)
		return -1;
	json_foreach(header, json_get(config, "headers"))
		if (doc_expect(doc, header, DOC_TEXT, "a header's value") < 0)
			return -1;
	return 0;
}

cJSON *config_load(struct error *err)
{
	struct doc doc = { CONFIG_FILE, err };
	struct buf text = { 0 };

	if (!file_exists(CONFIG_FILE))
		return json_new_object();
	if (file_read_text(CONFIG_FILE, &text, err) < 0)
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
