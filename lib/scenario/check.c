#include "scenario/check.h"

#include <stdlib.h>

#include "base/bundled.h"
#include "base/units.h"
#include "input/quantity.h"
#include "protocol/request.h"
#include "scenario/generate.h"
#include "scenario/workspace.h"

enum {
	MAX_PATTERNS = 10000,
	MAX_PATTERN_BYTES = 32 << 20,
	MAX_TOOLS = 2000,
	MAX_CALLS = 2000,
	MAX_STEPS = 10000
};

#define REGEXES (DOC_TEXT | DOC_LIST)

static const struct doc_key scenario_keys[] = {
	{ "name", DOC_TEXT },
	{ "about", DOC_TEXT },
	{ "preset", DOC_TEXT },
	{ "request", DOC_MAP },
	{ "fit_max_tokens", DOC_COUNT },
	{ "max_steps", DOC_COUNT },
	{ "max_fail_rate", DOC_TEXT },
	{ "system", DOC_TEXT },
	{ "workspace", DOC_MAP },
	{ "history", DOC_LIST },
	{ "context", DOC_TEXT | DOC_LIST },
	{ "generate", DOC_MAP },
	{ "tools", DOC_LIST },
	{ "turns", DOC_LIST | DOC_REQUIRED },
	{ NULL },
};

static const struct doc_key turn_keys[] = {
	{ "user", DOC_TEXT | DOC_REQUIRED },
	{ "request", DOC_MAP },
	{ "tools", DOC_BOOL },
	{ "expect", DOC_MAP },
	{ "solution", DOC_LIST },
	{ NULL },
};

static const struct doc_key expect_keys[] = {
	{ "answer", REGEXES },
	{ "files", DOC_MAP },
	{ "calls", DOC_LIST },
	{ NULL },
};

static const struct doc_key expected_call_keys[] = {
	{ "name", DOC_TEXT | DOC_REQUIRED },
	{ "match", DOC_TEXT | DOC_MAP },
	{ "arguments", DOC_MAP },
	{ NULL },
};

static const struct doc_key step_keys[] = {
	{ "think", DOC_TEXT },
	{ "say", DOC_TEXT },
	{ "calls", DOC_LIST },
	{ NULL },
};

static const struct doc_key call_keys[] = {
	{ "name", DOC_TEXT | DOC_REQUIRED },
	{ "arguments", DOC_MAP },
	{ NULL },
};

static const struct doc_key tool_keys[] = {
	{ "type", DOC_TEXT },
	{ "function", DOC_MAP | DOC_REQUIRED },
	{ "replies", DOC_LIST },
	{ NULL },
};

static const struct doc_key function_keys[] = {
	{ "name", DOC_TEXT | DOC_REQUIRED },
	{ "description", DOC_TEXT },
	{ "parameters", DOC_MAP },
	{ "strict", DOC_BOOL },
	{ "replies", DOC_LIST },
	{ NULL },
};

static const struct doc_key reply_keys[] = {
	{ "match", DOC_TEXT | DOC_MAP },
	{ "files", DOC_MAP },
	{ "reply", DOC_TEXT | DOC_REQUIRED },
	{ NULL },
};

struct checker {
	const struct doc *doc;
	struct scenario *scenario;
};

static int check_regex(const struct checker *c, cJSON *node)
{
	struct scenario *s = c->scenario;
	struct error why;

	if (doc_expect(c->doc, node, DOC_TEXT, "a regex") < 0)
		return -1;
	if (s->pattern_count == MAX_PATTERNS)
		return doc_fail(c->doc, node, "this scenario has over 10,000 regexes; split it");

	struct pattern *pattern = pattern_new(node->valuestring, &why);

	if (!pattern)
		return doc_fail(c->doc, node, "%s", why.message);
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(s->patterns, s->pattern_count) = pattern;
	s->pattern_bytes += pattern_size(pattern);
	if (s->pattern_bytes > MAX_PATTERN_BYTES)
		return doc_fail(
			c->doc, node,
			"compiled, the regexes pass 32 MiB here; use smaller repeat counts");
	return 0;
}

static int check_regexes(const struct checker *c, cJSON *node)
{
	if (node && !cJSON_IsArray(node))
		json_wrap(node, NULL);
	json_foreach(regex, node)
		if (check_regex(c, regex) < 0)
			return -1;
	return 0;
}

static int check_match(const struct checker *c, cJSON *match)
{
	if (match && !cJSON_IsObject(match))
		return check_regex(c, match);
	json_foreach(regex, match)
		if (check_regex(c, regex) < 0)
			return -1;
	return 0;
}

static int check_files(const struct checker *c, cJSON *files)
{
	if (files && !json_get(c->scenario->doc, "workspace"))
		return doc_fail(c->doc, files, "'files' needs a workspace; add 'workspace: {}'");
	json_foreach(file, files)
		if (check_regexes(c, file) < 0)
			return -1;
	return 0;
}

static const cJSON *find_tool(const cJSON *tools, const char *name)
{
	json_foreach(tool, tools)
		if (text_equal(tool_name(tool), name))
			return tool;
	return NULL;
}

static int check_tool_name(const struct checker *c, const cJSON *call)
{
	const cJSON *name = json_get(call, "name");
	struct strlist names = { 0 };
	struct buf hint = { 0 };

	if (find_tool(c->scenario->tools, name->valuestring))
		return 0;
	json_foreach(tool, c->scenario->tools)
		strlist_add(&names, tool_name(tool));
	if (!text_suggest(&hint, name->valuestring, &names))
		buf_adds(&hint, "; declare it under 'tools'");
	doc_fail(c->doc, name, "there is no tool '%s'%s", name->valuestring, hint.data);
	buf_release(&hint);
	strlist_release(&names);
	return -1;
}

static int check_expect(const struct checker *c, cJSON *expect)
{
	if (!expect)
		return 0;
	if (doc_check(c->doc, expect, expect_keys, "'expect'") < 0 ||
	    check_regexes(c, json_get(expect, "answer")) < 0 ||
	    check_files(c, json_get(expect, "files")) < 0)
		return -1;
	if (cJSON_GetArraySize(json_get(expect, "calls")) > MAX_CALLS)
		return doc_fail(c->doc, expect, "this turn expects over 2,000 calls; split it");
	json_foreach(call, json_get(expect, "calls")) {
		if (cJSON_IsString(call))
			json_wrap(call, "name");
		if (doc_check(c->doc, call, expected_call_keys, "an expected call") < 0 ||
		    check_tool_name(c, call) < 0 || check_match(c, json_get(call, "match")) < 0 ||
		    doc_check_fields(c->doc, json_get(call, "arguments")) < 0)
			return -1;
	}
	return 0;
}

static int check_solution(const struct checker *c, cJSON *solution)
{
	json_foreach(step, solution) {
		if (doc_check(c->doc, step, step_keys, "a reply of the solution") < 0)
			return -1;
		json_foreach(call, json_get(step, "calls"))
			if (doc_check(c->doc, call, call_keys, "a call") < 0 ||
			    check_tool_name(c, call) < 0)
				return -1;
		if (!step->next != !json_first(json_get(step, "calls")))
			return doc_fail(c->doc, step,
			                "every reply of a solution needs 'calls' but the "
			                "last, which is the answer");
	}
	return 0;
}

static int check_request_fields(const struct checker *c, cJSON *request)
{
	json_foreach(field, request) {
		if (text_is_one_of(field->string, "messages tools"))
			return doc_fail(c->doc, field,
			                "'request' cannot set '%s'; use 'history', 'turns' "
			                "and 'tools'",
			                field->string);
		if (text_equal(field->string, "model"))
			return doc_fail(c->doc, field, "'request' cannot set 'model'; use --model");
	}
	return doc_check_fields(c->doc, request);
}

static int check_turn(const struct checker *c, cJSON *turn)
{
	if (doc_check(c->doc, turn, turn_keys, "a turn") < 0 ||
	    check_request_fields(c, json_get(turn, "request")) < 0 ||
	    check_expect(c, json_get(turn, "expect")) < 0)
		return -1;
	if (cJSON_IsFalse(json_get(turn, "tools")) && json_at(turn, "expect.calls.0"))
		return doc_fail(
			c->doc, json_get(turn, "tools"),
			"this turn expects calls but offers no tools; remove 'tools: false'");
	return check_solution(c, json_get(turn, "solution"));
}

static int check_tool(const struct checker *c, cJSON *tool)
{
	if (cJSON_IsObject(tool) && !json_get(tool, "function")) {
		json_remove(tool, "type");
		json_wrap(tool, "function");
	}
	if (doc_check(c->doc, tool, tool_keys, "a tool") < 0 ||
	    doc_check(c->doc, json_get(tool, "function"), function_keys, "a tool") < 0 ||
	    doc_check_schema(c->doc, json_at(tool, "function.parameters")) < 0)
		return -1;

	cJSON *replies =
		cJSON_DetachItemFromObjectCaseSensitive(json_get(tool, "function"), "replies");

	if (replies)
		json_set(tool, "replies", replies);
	json_foreach(reply, json_get(tool, "replies"))
		if (doc_check(c->doc, reply, reply_keys, "a tool's reply") < 0 ||
		    check_match(c, json_get(reply, "match")) < 0 ||
		    check_files(c, json_get(reply, "files")) < 0)
			return -1;
	return 0;
}

static void declare(struct scenario *s, const cJSON *function)
{
	cJSON *tool = json_push(s->tools, json_new_object());

	json_set_string(tool, "type", "function");
	json_set(tool, "function", json_copy(function));
}

static int check_tools(const struct checker *c)
{
	struct scenario *s = c->scenario;
	const cJSON *own = json_get(s->doc, "tools");

	if (cJSON_GetArraySize(own) > MAX_TOOLS)
		return doc_fail(c->doc, own, "this scenario has over 2,000 tools; use fewer");
	json_foreach(tool, own) {
		if (check_tool(c, tool) < 0)
			return -1;
		if (find_tool(own, tool_name(tool)) != tool)
			return doc_fail(c->doc, tool, "the tool '%s' is declared twice; keep one",
			                tool_name(tool));
	}

	cJSON *built_in = json_get(s->doc, "workspace") ? workspace_tools() : NULL;

	json_foreach(function, built_in)
		if (!find_tool(own, tool_name(function)))
			declare(s, function);
	json_foreach(tool, own)
		declare(s, tool_function(tool));
	cJSON_Delete(built_in);
	return 0;
}

static int check_messages(const struct doc *doc, cJSON *messages)
{
	json_foreach(message, messages) {
		if (doc_expect(doc, message, DOC_MAP, "a message") < 0)
			return -1;
		if (!json_string(message, "role"))
			return doc_fail(
				doc, message,
				"a message needs a 'role': system, user, assistant or tool");
	}
	return 0;
}

/* In YAML it is natural to leave out an empty content, and to write arguments as a mapping. */
static void complete_history(cJSON *history)
{
	json_foreach(message, history) {
		cJSON *content = json_get(message, "content");

		for (char *p = json_get(message, "role")->valuestring; *p; p++)
			*p = to_lower(*p);
		if (!content)
			json_set_string(message, "content", "");
		else if (json_present(content) && content->valuestring)
			json_retype(content, cJSON_String);
		json_foreach(call, json_array(message, "tool_calls")) {
			cJSON *function = json_get(call, "function");
			const cJSON *arguments = json_get(function, "arguments");
			char *text = cJSON_IsObject(arguments) ? json_text(arguments) : NULL;

			if (text)
				json_set_string(function, "arguments", text);
			if (function && !json_get(call, "type"))
				json_set_string(call, "type", "function");
			free(text);
		}
	}
}

static void inherit(cJSON *root, const cJSON *preset)
{
	const char *own_system = json_string(root, "system");
	char *system = xasprintf("%s%s%s", json_string_or(preset, "system", ""),
	                         own_system ? "\n" : "", own_system ? own_system : "");
	cJSON *tools = json_new_array();

	json_foreach(tool, json_get(preset, "tools"))
		if (!find_tool(json_get(root, "tools"), tool_name(tool)))
			json_push(tools, json_copy(tool));
	json_foreach(tool, json_get(root, "tools"))
		json_push(tools, json_copy(tool));
	json_set(root, "tools", tools);
	json_set_string(root, "system", system);
	if (!json_get(root, "workspace"))
		json_set(root, "workspace", json_new_object());
	json_remove(root, "preset");
	free(system);
}

static int apply_preset(const struct doc *doc, cJSON *root)
{
	const char *name = json_string(root, "preset");
	const struct bundled_file *file = bundled_presets;

	if (!name)
		return 0;
	while (file->name && !text_equal_nocase(file->name, name))
		file++;
	if (!file->name) {
		doc_fail(doc, json_get(root, "preset"),
		         "there is no preset '%s'; choose from:", name);
		for (file = bundled_presets; file->name; file++)
			error_append(doc->err, " %s", file->name);
		return -1;
	}

	cJSON *preset = doc_parse_yaml(&(struct doc){ file->name, doc->err },
	                               (const char *)file->data, file->len);

	if (!preset)
		return -1;
	inherit(root, preset);
	cJSON_Delete(preset);
	return 0;
}

static int check_name(const struct doc *doc, const cJSON *node)
{
	const char *name = node ? node->valuestring : "x";
	size_t len = 0;

	while (is_name_char(name[len]))
		len++;
	if (name[len] || len > NAME_MAX_LEN || !is_alnum(*name))
		return doc_fail(doc, node,
		                "a name has up to 64 letters, digits, '-', '_' and '.', and starts "
		                "with a letter or digit; put prose in 'about'");
	return 0;
}

static int check_sizes(const struct doc *doc, cJSON *sizes)
{
	if (sizes && !cJSON_IsArray(sizes))
		json_wrap(sizes, NULL);
	if (cJSON_GetArraySize(sizes) > CONTEXT_SIZES_MAX)
		return doc_fail(doc, sizes, "there are over 64 context sizes; use fewer");
	json_foreach(size, sizes) {
		struct error why;
		int64_t tokens;

		if (doc_expect(doc, size, DOC_TEXT, "a context size") < 0)
			return -1;
		if (scenario_read_size(size->valuestring, &tokens, &why) < 0)
			return doc_fail(doc, size, "%s", why.message);
	}
	return 0;
}

static int check_range(const struct doc *doc, const cJSON *node, double most)
{
	if (node && (node->valuedouble < 1 || node->valuedouble > most))
		return doc_fail(doc, node, "'%s' must be from 1 to %s", node->string,
		                format_count((int64_t)most).s);
	return 0;
}

static int check_rate(const struct doc *doc, const cJSON *node)
{
	double rate;

	if (node && (!parse_rate(node->valuestring, &rate) || rate >= 1))
		return doc_fail(doc, node, "'%s' is no rate below 100%%; write it like 5%% or 0.05",
		                node->valuestring);
	return 0;
}

static int check_workspace(const struct doc *doc, cJSON *workspace)
{
	json_foreach(file, workspace)
		if (doc_expect(doc, file, DOC_TEXT, "a workspace file") < 0)
			return -1;
	return 0;
}

int check_scenario(const struct doc *doc, struct scenario *s)
{
	struct checker c = { doc, s };
	cJSON *root = s->doc;

	if (cJSON_IsNull(root))
		return doc_fail(doc, root, "the file is empty; a scenario needs at least 'turns'");
	if (json_get(root, "choices") || protocol_of_frame(root))
		return doc_fail(doc, root,
		                "this is a reply, not a scenario; try 'qwendiag classify'");
	if (json_at(root, "0.role") || json_at(root, "body.messages") ||
	    (json_at(root, "request.messages") && !json_get(root, "turns")))
		return doc_fail(doc, root,
		                "a saved request has 'messages' at its top; write it as "
		                "{\"messages\": [...]}");
	doc_drop_extensions(root);
	if (doc_check(doc, root, scenario_keys, "a scenario") < 0 ||
	    check_name(doc, json_get(root, "name")) < 0 ||
	    check_range(doc, json_get(root, "fit_max_tokens"), CONTEXT_SIZE_MAX) < 0 ||
	    check_range(doc, json_get(root, "max_steps"), MAX_STEPS) < 0 ||
	    check_sizes(doc, json_get(root, "context")) < 0 ||
	    check_rate(doc, json_get(root, "max_fail_rate")) < 0 ||
	    check_request_fields(&c, json_get(root, "request")) < 0 ||
	    check_workspace(doc, json_get(root, "workspace")) < 0 ||
	    check_messages(doc, json_get(root, "history")) < 0 || apply_preset(doc, root) < 0 ||
	    check_tools(&c) < 0)
		return -1;
	if (!json_at(root, "turns.0"))
		return doc_fail(doc, json_get(root, "turns"),
		                "'turns' is empty; add '- user: ...'");
	json_foreach(turn, json_get(root, "turns"))
		if (check_turn(&c, turn) < 0)
			return -1;
	complete_history(json_get(root, "history"));
	return generate_expand(doc, root);
}

int check_request(const struct doc *doc, cJSON *request)
{
	const char *key = protocol_of_request(request)->history_key;
	cJSON *history = json_get(request, key),
	      *earlier = json_get(request, "previous_response_id");
	bool has_roles = text_equal(key, "messages");

	if (!history)
		return doc_fail(doc, request, "a request to %s needs '%s'",
		                protocol_of_request(request)->route, key);
	if (doc_expect(doc, history, DOC_LIST, has_roles ? "'messages'" : "'input'") < 0)
		return -1;
	if (!json_first(history))
		return doc_fail(doc, history, "'%s' is empty; a request needs at least one%s", key,
		                has_roles ? "" : " item");
	if (!json_present(earlier) && !has_roles)
		earlier = json_get(request, "conversation");
	if (json_present(earlier))
		return doc_fail(doc, earlier,
		                "with '%s' the server has the history, so this cannot be replayed; "
		                "have the "
		                "client send all of it, with store: false",
		                earlier->string);
	json_mark_verbatim(request);
	if (has_roles)
		return check_messages(doc, history);
	json_foreach(item, history)
		if (doc_expect(doc, item, DOC_MAP, "an item of 'input'") < 0)
			return -1;
	return 0;
}
