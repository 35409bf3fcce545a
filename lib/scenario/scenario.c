/* Loading a scenario by name or path, and reading the one that is loaded. */
#include "scenario/scenario.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/log.h"
#include "base/bundled.h"
#include "base/file.h"
#include "base/text.h"
#include "classify/classify.h"
#include "http/url.h"
#include "input/doc.h"
#include "input/quantity.h"
#include "input/text_file.h"
#include "protocol/credentials.h"
#include "scenario/check.h"

static char *name_from(const char *path)
{
	const char *base = path_base(path), *dot = strrchr(base, '.');
	char *name = xstrndup(
		base, MIN(dot && dot > base ? (size_t)(dot - base) : strlen(base), NAME_MAX_LEN));

	for (char *p = name; *p; p++)
		if (!is_name_char(*p) || (p == name && !is_alnum(*p)))
			*p = '_';
	return name;
}

static int by_source(const void *a, const void *b)
{
	return strcmp(pattern_source(*(struct pattern *const *)a),
	              pattern_source(*(struct pattern *const *)b));
}

/* api is the route that a request is known to have taken, or NULL. */
static int check_any(struct scenario *s, const struct doc *doc, const struct protocol *api)
{
	s->is_request = doc_is_request(s->doc);
	if (s->is_request) {
		doc_keep_last_values(doc, s->doc, &s->warning);

		const cJSON *label = json_get(s->doc, PROTOCOL_LABEL);
		struct error why;

		if (label &&
		    !(api = protocol_parse(text_or(cJSON_GetStringValue(label), ""), &why)))
			return doc_fail(doc, label, "%s", why.message);
		json_remove(s->doc, PROTOCOL_LABEL);
		/* Amid other JSON an input alone would prove nothing, but this is a request. */
		if (!api && !json_get(s->doc, "messages"))
			api = protocol_named("responses");
		protocol_mark(api ? api : protocol_of_request(s->doc), s->doc);
	}
	/* Nothing looks up the keys of a saved request, whose logit_bias may have very many. */
	if (doc_check_tree(doc, s->doc, s->is_request ? DOC_MAX_NODES : DOC_MAX_KEYS) < 0)
		return -1;
	return s->is_request ? check_request(doc, s->doc) : check_scenario(doc, s);
}

/* Without its query, which may hold a key; NULL if it is no URL. To be freed. */
static char *shown_url(const char *text)
{
	struct url url;

	if (!text || url_parse(&url, text, &(struct error){ 0 }) < 0)
		return NULL;
	*url.query = '\0';

	char *shown = url_show(&url);

	url_release(&url);
	return shown;
}

static struct scenario *parse(const char *path, const char *text, size_t len,
                              const struct protocol *api, struct error *err)
{
	struct scenario *s = xcalloc(1, sizeof(*s));
	struct doc doc = { path_shown(path), err };
	char *url = NULL;

	s->logged_mode = MODE_OK;
	s->tools = json_new_array();
	s->doc = doc_parse_scenario(&doc, text, len, &url);
	s->pasted_url = shown_url(url);
	if (url)
		api = protocol_at(url);
	free(url);
	if (!s->doc || check_any(s, &doc, api) < 0) {
		scenario_free(s);
		return NULL;
	}
	if (s->patterns)
		qsort(s->patterns, s->pattern_count, sizeof(struct pattern *), by_source);
	credentials_drop_hidden(s->doc);
	credentials_note(s->doc);
	s->name = s->is_request ? NULL : xstrdup(json_string(s->doc, "name"));
	if (!s->name)
		s->name = name_from(doc.path);
	return s;
}

struct scenario *scenario_parse(const char *path, const char *text, size_t len, struct error *err)
{
	return parse(path, text, len, NULL, err);
}

struct scenario *scenario_parse_stored(const char *path, const struct buf *text,
                                       const struct protocol *api, struct error *err)
{
	return parse(path, buf_str(text), text->len, api ? api : protocol_default(), err);
}

const struct protocol *scenario_api(const struct scenario *s)
{
	return s->is_request ? protocol_of_request(s->doc) : protocol_default();
}

void scenario_bundled_names(struct strlist *names)
{
	for (const struct bundled_file *file = bundled_scenarios; file->name; file++)
		strlist_add(names, file->name);
}

static int unknown_scenario(const char *name, struct error *err)
{
	struct strlist names = { 0 };
	struct buf hint = { 0 };
	char *stem = name_from(name), *manifest = path_join(name, "run.json");
	bool is_run = file_exists(manifest);
	int64_t count;

	scenario_bundled_names(&names);
	if (is_run)
		buf_adds(&hint, "; it holds a run, so name a folder under its failures/, or carry "
		                "it on with --resume");
	else if (dir_exists(name))
		buf_adds(&hint, "; it is a folder, so name the files in it");
	else if (*name && strspn(name, "0123456789") == strlen(name))
		buf_addf(&hint, "; for a number of trials, write -n %s", name);
	else if (parse_count(name, &count))
		buf_adds(&hint, "; join sizes without spaces, as in --context 8k,32k");
	else if (!text_suggest(&hint, stem, &names))
		buf_adds(&hint, "; see 'qwendiag list scenarios'");
	error_input(err, "'%s' is neither a file nor a bundled scenario%s", name, hint.data);
	free(stem);
	free(manifest);
	buf_release(&hint);
	strlist_release(&names);
	return -1;
}

struct scenario *scenario_bundled(const char *name, struct error *err)
{
	const struct bundled_file *file = bundled_scenarios;
	struct buf hyphenated = { 0 };

	buf_adds(&hyphenated, name);
	buf_replace(&hyphenated, "_", "-");
	while (file->name && !text_equal_nocase(file->name, hyphenated.data))
		file++;
	buf_release(&hyphenated);
	if (!file->name) {
		unknown_scenario(name, err);
		return NULL;
	}

	struct scenario *s = scenario_parse(file->name, (const char *)file->data, file->len, err);

	if (s)
		s->source = xstrdup(file->name);
	return s;
}

/* The route of a failure's request, which is stored beside it; NULL for any other file. */
static const struct protocol *stored_api(const char *path)
{
	char *folder = path_dir(path), *facts = path_join(folder, "facts.json");
	const struct protocol *api = NULL;
	struct buf text = { 0 };

	if (text_equal(path_base(path), "request.json") && file_is_plain(facts) &&
	    doc_read(&(struct doc){ facts, &(struct error){ 0 } }, &text) == 0) {
		cJSON *json = json_parse(buf_str(&text), text.len, JSON_LENIENT, NULL);

		api = facts_api(json);
		cJSON_Delete(json);
	}
	buf_release(&text);
	free(facts);
	free(folder);
	return api;
}

static struct scenario *parse_replay(const char *path, const struct agent_log *log,
                                     struct error *err)
{
	char *account = NULL;
	enum mode mode;
	cJSON *request = agent_log_replay(log, &mode, &account, err);

	if (!request)
		return NULL;

	char *text = json_text(request);
	struct scenario *s = parse(path, text, strlen(text), protocol_of_request(request), err);

	if (s) {
		xreplace(&s->warning, account);
		s->logged_mode = mode;
	} else {
		error_append(err, " (in the request that led to this log's last stall)");
	}
	free(text);
	free(account);
	cJSON_Delete(request);
	return s;
}

static struct scenario *load_file(const char *path, struct error *err)
{
	struct buf text = { 0 };
	struct agent_log log = { 0 };
	struct scenario *s = NULL;
	bool is_doc = doc_read(&(struct doc){ path, err }, &text) == 0;

	/* An agent's log may be larger than a document, or be cut within a character. */
	if (!is_doc &&
	    (!file_is_plain(path) || file_read_text(path, &text, &(struct error){ 0 }) < 0))
		return NULL;

	int is_log = agent_log_read(&log, path_shown(path), &text, NULL, err);

	if (is_log > 0)
		s = parse_replay(path, &log, err);
	else if (!is_log && is_doc)
		s = parse(path, buf_str(&text), text.len, stored_api(path), err);
	agent_log_release(&log);
	if (s)
		s->source = text_equal(path, "-") ? xstrdup(path) : path_absolute(path);
	buf_release(&text);
	return s;
}

struct scenario *scenario_load(const char *name_or_path, struct error *err)
{
	char *saved = xasprintf("%s/request.json", name_or_path);
	struct scenario *s;

	if (file_exists(name_or_path) || text_equal(name_or_path, "-"))
		s = load_file(name_or_path, err);
	else if (file_is_plain(saved)) /* a link in a stranger's folder could name any file */
		s = load_file(saved, err);
	else
		s = scenario_bundled(name_or_path, err);
	free(saved);
	return s;
}

void scenario_free(struct scenario *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < s->pattern_count; i++)
		pattern_free(s->patterns[i]);
	free(s->patterns);
	cJSON_Delete(s->doc);
	cJSON_Delete(s->tools);
	free(s->name);
	free(s->source);
	free(s->pasted_url);
	free(s->warning);
	free(s);
}

static int has_source(const void *source, const void *element)
{
	return strcmp(source, pattern_source(*(struct pattern *const *)element));
}

enum pattern_result scenario_search(const struct scenario *s, const cJSON *regex, const char *text)
{
	struct pattern **found = bsearch(regex->valuestring, s->patterns, s->pattern_count,
	                                 sizeof(struct pattern *), has_source);

	return pattern_search(*found, text, strlen(text));
}

bool scenario_matches(const struct scenario *s, const cJSON *regex, const char *text)
{
	return scenario_search(s, regex, text) == PATTERN_FOUND;
}

int scenario_read_size(const char *text, int64_t *tokens, struct error *err)
{
	if (parse_count(text, tokens) && *tokens >= CONTEXT_SIZE_MIN && *tokens <= CONTEXT_SIZE_MAX)
		return 0;
	return error_input(
		err, "'%.40s' is not a context size from 1k to 10M; write it like 32k or 8192",
		text);
}

double scenario_max_fail_rate(const struct scenario *s, double absent)
{
	double rate;

	return parse_rate(json_string_or(s->doc, "max_fail_rate", ""), &rate) ? rate : absent;
}

/* YAML keeps a number's spelling, but 0.60 is the 0.6 that a run directory gives back. */
static void respell_numbers(cJSON *node)
{
	if (cJSON_IsNumber(node) && node->valuestring) {
		cJSON *plain =
			json_parse(node->valuestring, strlen(node->valuestring), JSON_STRICT, NULL);

		xreplace(&node->valuestring, plain ? plain->valuestring : NULL);
		cJSON_Delete(plain);
	}
	json_foreach(child, node)
		respell_numbers(child);
}

char *scenario_fingerprint(const struct scenario *s)
{
	cJSON *essence = json_copy(s->doc);

	json_remove(essence, "name");
	json_remove(essence, "about");
	json_remove(essence, "max_fail_rate");
	json_remove(essence, "context");
	json_remove(essence, "model");
	json_foreach(turn, json_array(essence, "turns"))
		json_remove(turn, "solution");
	respell_numbers(essence);

	char *text = json_text(essence);
	uint64_t hash = text_hash(text);

	free(text);
	cJSON_Delete(essence);
	return xasprintf("%016" PRIx64, hash);
}
