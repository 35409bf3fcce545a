/* Finding a scenario's text, and telling what kind it is. */
#include "scenario/scenario.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bundled.h"
#include "base/file.h"
#include "base/text.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "input/quantity.h"
#include "input/shell.h"
#include "protocol/credentials.h"
#include "scenario/check.h"
#include "scenario/curl.h"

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

/* The first line that starts with the key of a scenario or a request, or NULL. */
static const char *find_main_key(const char *line)
{
	static const char *const keys[] = { "turns:", "messages:", "\"turns\":", "\"messages\":" };

	for (; *line; line = shell_next_line(line)) {
		line = text_skip_space(line);
		for (size_t i = 0; i < ARRAY_LEN(keys); i++)
			if (text_starts(line, keys[i]))
				return line;
	}
	return NULL;
}

/* A document with a mistake in it may well show a curl command, in a comment or in its text. */
static bool is_command(const char *text)
{
	const char *command = curl_command_in(text), *key = find_main_key(text), *line = command;

	if (!command || !key)
		return command != NULL;
	while (line > text && line[-1] != '\n')
		line--;
	/* JSON that is not the whole file is the command's own data. */
	if (*key == '"')
		return *text_skip_space(text) != '{';
	return key > command && *line != ' ' && *line != '#';
}

/* YAML could read Python's dictionaries, but would take their "\n" and None for text. */
static bool is_meant_as_json(const char *text)
{
	const char *start = pasted_skip_space(text),
		   *key = pasted_skip_space(start + (*start != '\0'));

	return *start == '{' && (*key == '"' || *key == '\'' || *key == '/' || pasted_quote(key));
}

static bool is_request(const cJSON *root)
{
	return json_get(root, "messages") && !json_get(root, "turns");
}

struct member {
	cJSON *node;
	size_t place;
};

static int by_key_then_place(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = strcmp(a->node->string, b->node->string);

	return order ? order : (a->place > b->place) - (a->place < b->place);
}

/* An agent may send a key twice. As in the servers, the last value takes the first one's place. */
static void keep_last_values(struct scenario *s, const struct doc *doc, cJSON *node)
{
	json_foreach(child, node)
		keep_last_values(s, doc, child);
	if (!cJSON_IsObject(node) || !node->child)
		return;

	struct member *members = xcalloc((size_t)cJSON_GetArraySize(node), sizeof(*members));
	size_t count = 0;

	for (cJSON *child = node->child; child; child = child->next, count++)
		members[count] = (struct member){ child, count };
	qsort(members, count, sizeof(*members), by_key_then_place);
	for (size_t i = 1; i < count; i++) {
		cJSON *earlier = members[i - 1].node, *later = members[i].node;

		if (!text_equal(earlier->string, later->string))
			continue;
		if (!s->warning)
			s->warning = xasprintf("%s:%d: the key '%.80s' is on line %d too; only its "
			                       "last value is sent",
			                       doc->path, doc_line(later), later->string,
			                       doc_line(earlier));
		cJSON_ReplaceItemViaPointer(node, earlier, cJSON_DetachItemViaPointer(node, later));
	}
	free(members);
}

static cJSON *parse_document(const struct doc *doc, const char *text, size_t len)
{
	if (is_meant_as_json(text))
		return doc_parse_json(doc, text, len);

	cJSON *root = doc_parse_yaml(doc, text, len);

	if (!is_request(root) || doc_check_fields(doc, root) == 0)
		return root;
	cJSON_Delete(root);
	return NULL;
}

/* What reads as a document is one. Only other text is taken for a command or a paste. */
static cJSON *parse_any(struct scenario *s, const struct doc *doc, const char *text, size_t len)
{
	cJSON *root = parse_document(doc, text, len);
	struct buf bare = { 0 };

	if ((json_get(root, "turns") || json_get(root, "messages")) &&
	    !text_starts(text_skip_space(text), "//"))
		return root;
	if (is_command(text)) {
		cJSON_Delete(root);
		return curl_command_request(doc, text, &s->pasted_url);
	}
	buf_add(&bare, text, len);
	doc_unwrap(&bare);
	if (bare.len != len || memcmp(buf_str(&bare), text, len) != 0) {
		cJSON_Delete(root);
		root = parse_document(doc, buf_str(&bare), bare.len);
	}
	buf_release(&bare);
	return root;
}

static int check_any(struct scenario *s, const struct doc *doc)
{
	s->is_request = is_request(s->doc);
	if (s->is_request)
		keep_last_values(s, doc, s->doc);
	/* Nothing looks up the keys of a saved request, whose logit_bias may have very many. */
	if (doc_check_tree(doc, s->doc, s->is_request ? DOC_MAX_NODES : DOC_MAX_KEYS) < 0)
		return -1;
	return s->is_request ? check_request(doc, s->doc) : check_scenario(doc, s);
}

struct scenario *scenario_parse(const char *path, const char *text, size_t len, struct error *err)
{
	struct scenario *s = xcalloc(1, sizeof(*s));
	struct doc doc = { path_shown(path), err };

	s->tools = json_new_array();
	s->doc = parse_any(s, &doc, text, len);
	if (!s->doc || check_any(s, &doc) < 0) {
		scenario_free(s);
		return NULL;
	}
	credentials_drop_hidden(s->doc);
	credentials_note(s->doc);
	s->name = s->is_request ? NULL : xstrdup(json_string(s->doc, "name"));
	if (!s->name)
		s->name = name_from(doc.path);
	return s;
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

static struct scenario *load_file(const char *path, struct error *err)
{
	struct buf text = { 0 };

	if (doc_read(&(struct doc){ path, err }, &text) < 0)
		return NULL;

	struct scenario *s = scenario_parse(path, buf_str(&text), text.len, err);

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

enum pattern_result scenario_search(const struct scenario *s, const cJSON *regex, const char *text)
{
	return pattern_search(s->patterns[(size_t)regex->valuedouble], text, strlen(text));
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
