/*
 * The files of data/: each has only known keys with values of the right type, each name in them
 * refers to something, and each rule's examples do what they say. A new entry needs no change here.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/bundled.h"
#include "base/pattern.h"
#include "config/setting.h"
#include "doctor/launch_facts.h"
#include "doctor/launch_rules.h"
#include "doctor/log_rules.h"
#include "fixture.h"
#include "flags/change.h"
#include "input/doc.h"
#include "server/live.h"

/* A shape is a sample with every key, as data/server-keys.yaml is for the servers. */
#define RULE_KEYS                                                                                  \
	"name: a, severity: a, basis: a, flags: [a], modes: [a], link: a, source: a, match: a, "   \
	"no_match: a"

static const char log_rule_shape[] =
	"{" RULE_KEYS
	", found: a, meaning: a, patterns: [a], except: a, check: a, probed: true, excuses: a,"
	" not_after: [a], while: a, at_least: 1}";
static const char launch_rule_shape[] =
	"{" RULE_KEYS ", unless: [a], when: ~, check: a, message: a, config: a, shown: ~}";
static const char tests_shape[] = "{is: [a], is_not: [a], starts: a, mentions: [a], omits: [a],"
				  " below: 1, above: 1, at_least: 1}";
static const char flag_shape[] =
	"{name: a, change: a, plain: a, cost: a, last_resort: true, suspect_only: true,"
	" takes: a, needs_value: true, per_request: true, live_key: a, set: a,"
	" to: a, or: a, reset: a, edit: a, cannot: a, function: a, field: a, neutral: 1}";

static const char *file_name; /* of the file being checked */

PRINTF(3) static void require(bool holds, const cJSON *node, const char *format, ...)
{
	struct buf message = { 0 };
	va_list args;

	if (holds)
		return;
	va_start(args, format);
	buf_vaddf(&message, format, args);
	va_end(args);
	fail_msg("data/%s.yaml:%d: %s", file_name, json_line(node), message.data);
}

static const cJSON *open_file(const char *name)
{
	file_name = name;
	return data_file(name);
}

static const char *type_of(const cJSON *node)
{
	return cJSON_IsNumber(node) ? "number" : json_type_name(node);
}

/* In a shape, the key NAME stands for any key, and null for any value. */
static void check_shape(const cJSON *node, const cJSON *shape)
{
	if (cJSON_IsNull(shape))
		return;
	require(text_equal(type_of(node), type_of(shape)), node, "expected %s, not %s",
	        type_of(shape), type_of(node));
	json_foreach(child, node) {
		const cJSON *part = json_get(shape, child->string);

		if (!part)
			part = cJSON_IsArray(shape) ? json_first(shape) : json_get(shape, "NAME");
		require(part, child, "unknown key '%s'", child->string);
		check_shape(child, part);
	}
}

/* Takes NULL, which needs nothing. */
static void require_keys(const cJSON *node, const char *keys)
{
	struct strlist names = { 0 };

	strlist_split(&names, keys, ' ');
	for (size_t i = 0; node && i < names.count; i++)
		require(json_get(node, names.items[i]), node, "'%s' is missing", names.items[i]);
	strlist_release(&names);
}

static void check_entry(const cJSON *entry, const char *shape_text, const char *required)
{
	cJSON *shape = yaml(shape_text);

	check_shape(entry, shape);
	require_keys(entry, required);
	cJSON_Delete(shape);
}

static void require_one_of(const cJSON *node, const char *words)
{
	require(!node || text_is_one_of(node->valuestring, words), node, "expected one of: %s",
	        words);
}

static bool has_entry(const cJSON *entries, const char *name)
{
	json_foreach(entry, entries)
		if (text_equal(json_string(entry, "name"), name))
			return true;
	return false;
}

/* The scan looks for a pattern's plain start first, which an alternative to it would escape. */
static void check_pattern(const cJSON *node)
{
	if (!node)
		return;

	struct error err = { 0 };
	struct pattern *pattern = pattern_new(node->valuestring, &err);
	int depth = 0;

	require(pattern, node, "%s", err.message);
	require(!strchr(".^([", *node->valuestring), node, "start the pattern with plain text");
	for (const char *p = node->valuestring; *p; p += 1 + (*p == '\\')) {
		depth += (*p == '(' || *p == '[') - (*p == ')' || *p == ']');
		require(*p != '|' || depth, node, "write each alternative as its own pattern");
	}
	pattern_free(pattern);
}

/* A server's options are not all listed, so this sees only the form, and the use of an alias. */
static void check_option(const struct dialect *dialect, const cJSON *node, const char *name)
{
	bool is_variable = !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];

	require(is_variable ||
	                (text_starts(name, "--") && strcspn(name, " _=") >= strcspn(name, ".")),
	        node, "'%s' is neither an --option nor a VARIABLE", name);
	json_foreach(option, dialect_get(dialect, "launch.options"))
		require(!data_has(json_get(option, "also"), name), node, "write '%s' as '%s'", name,
		        option->string);
}

/* Servers and flags */

static void check_flag_keys(const struct dialect *dialect, const cJSON *keys)
{
	const cJSON *function = json_get(keys, "function"), *edit = json_get(keys, "edit");
	struct error err = { 0 };
	struct buf text = { 0 };

	buf_adds(&text, json_string_or(keys, "edit", ""));
	buf_replace(&text, "{value}", json_string_or(keys, "to", "VALUE"));

	char *parsed = edit ? edit_parse(text.data, &err) : NULL;

	require(!function || flag_function(function->valuestring), function, "no such function");
	require(!edit || parsed, edit, "%s", err.message);
	free(parsed);
	buf_release(&text);
	json_foreach(key, keys)
		if (text_is_one_of(key->string, "set reset variable config limit needs replaces"))
			check_option(dialect, key, key->valuestring);
}

static void check_live_route(const cJSON *route)
{
	const char *style = json_string(route, "style");

	require_keys(route, "path style");
	require(live_style_exists(style), route, "no such style '%s'", style);
	require_keys(text_equal(style, "render") ? route : NULL, "sampling");
	require_keys(text_equal(style, "metrics") ? route : NULL, "metrics");
	require_keys(json_get(route, "metrics"),
	             "cache type_label caching_label always speculation");
}

/* A copy of another server's file would be taken for that server. */
static void check_distinct(const struct dialect *d, const struct dialect *other)
{
	static const char *const keys[] = { "order", "title", "owner", "launch.programs" };

	EACH(key, keys)
	{
		const cJSON *own = dialect_get(d, *key);

		require(!own || !json_equal(own, dialect_get(other, *key)), own,
		        "%s has the same %s", other->name, *key);
	}
}

static void check_releases(const struct dialect *d)
{
	const cJSON *unsure = dialect_get(d, "sampling.unsure");

	require_keys(unsure, "fields until why");
	require(!unsure ||
	                json_get(dialect_get(d, "releases.changes"), json_string(unsure, "until")),
	        unsure, "no such change");
	json_foreach(entry, dialect_get(d, "releases.memory_share"))
		require_keys(entry, "share");
	json_foreach(entry, dialect_get(d, "releases.refused")) {
		require_keys(dialect_get(d, "releases"), "image tested");
		require_keys(entry, "options");
	}
}

static void check_server(const struct dialect *d)
{
	const cJSON *unknown_model = dialect_get(d, "sim.unknown_model");

	require_keys(d->file, "title order max_tokens_field thinking_off");
	require_keys(dialect_get(d, "version"), "path key");
	require_keys(dialect_get(d, "tokenize"), "path key");
	require_keys(dialect_get(d, "tokens.detokenize"), "path key");
	require_keys(dialect_get(d, "on_demand"), "load_path loaded_path");
	require(!unknown_model || strstr(unknown_model->valuestring, "{model}"), unknown_model,
	        "{model} is missing");
	for (const struct dialect *earlier = dialect_list(); earlier < d; earlier++)
		check_distinct(d, earlier);
	check_releases(d);
	json_foreach(route, dialect_get(d, "live"))
		check_live_route(route);
	json_foreach(setting, dialect_get(d, "settings"))
		check_option(d, setting, setting->valuestring);
	json_foreach(option, dialect_get(d, "launch.options"))
		check_option(d, option, option->string);
	json_foreach(keys, dialect_get(d, "flags")) {
		require(flag_info(keys->string), keys, "no such flag '%s'", keys->string);
		check_flag_keys(d, keys);
	}
	json_foreach(pattern, dialect_get(d, "log.signatures"))
		check_pattern(pattern);
	json_foreach(phase, dialect_get(d, "log.phases"))
		json_foreach(pattern, phase)
			check_pattern(pattern);
	json_foreach(setting, dialect_get(d, "log.settings")) {
		require_keys(setting, "line");
		check_pattern(json_get(setting, "line"));
	}
	json_foreach(gap, dialect_get(d, "log.gaps")) {
		require_keys(gap, "if unless what why");
		check_pattern(json_get(gap, "if"));
		check_pattern(json_get(gap, "unless"));
	}
}

static void check_routes(const struct dialect *d)
{
	json_foreach(route, dialect_get(d, "apis")) {
		const struct protocol *api = protocol_named(route->string);

		require(protocol_unless_default(api), route, "no such other API '%s'",
		        route->string);

		cJSON *file = json_copy(dialect_on(d, api)->file);

		json_remove(file, "route_title");
		check_shape(file, data_file("server-keys"));
		cJSON_Delete(file);
	}
}

TEST(each_server_has_known_keys)
{
	for (const struct bundled_file *file = bundled_data; file->name; file++) {
		const cJSON *tree = open_file(file->name);

		if (!text_starts(file->name, "servers/"))
			continue;
		check_shape(tree, data_file("server-keys"));
		check_server(dialect_named(file->name + strlen("servers/")));
		check_routes(dialect_named(file->name + strlen("servers/")));
	}
}

TEST(each_flag_has_known_keys)
{
	json_foreach(entry, open_file("flags")) {
		bool samples = text_equal(json_string(entry, "function"), "sampling");

		check_entry(entry, flag_shape, samples ? "name change field to" : "name change");
		require(flag_info(json_string(entry, "name"))->entry == entry, entry,
		        "an earlier flag has this name");
		require_one_of(json_get(entry, "takes"), "number tokens switch");
		check_flag_keys(dialect_generic(), entry);
	}
}

/* Rules */

static void check_rule(const cJSON *entry)
{
	require_keys(entry, "name severity basis source match no_match");
	require_keys(text_equal(json_string(entry, "basis"), "reported") ? entry : NULL, "link");
	require_one_of(json_get(entry, "severity"), "problem warning note");
	require_one_of(json_get(entry, "basis"), "fact reported suspected");
	json_foreach(flag, json_get(entry, "flags"))
		require(flag_info(flag->valuestring), flag, "no such flag '%s'", flag->valuestring);
	json_foreach(mode, json_get(entry, "modes"))
		require(json_get(data_file("modes"), mode->valuestring), mode, "no such mode");
}

static void write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static bool has_finding(const struct doctor_findings *findings, const char *name, const char *start)
{
	for (size_t i = 0; i < findings->count; i++)
		if (text_equal(findings->items[i].rule.name, name) &&
		    text_starts(findings->items[i].message, start))
			return true;
	return false;
}

static bool log_rule_fires(const cJSON *entry, const char *example)
{
	struct doctor_findings findings = { 0 };
	struct error err;

	write_text("server.log", json_string(entry, example));
	assert_int_equal(log_check("server.log", NULL, NULL, &findings, &err), 0);

	bool fires =
		has_finding(&findings, json_string(entry, "name"), json_string(entry, "found"));

	doctor_findings_release(&findings);
	return fires;
}

TEST(each_log_rule_is_sound_and_tells_its_examples_apart)
{
	const cJSON *rules = open_file("log-rules");

	json_foreach(entry, rules) {
		const cJSON *check = json_get(entry, "check"),
			    *excuses = json_get(entry, "excuses");

		check_entry(entry, log_rule_shape, "found meaning patterns");
		check_rule(entry);
		json_foreach(pattern, json_get(entry, "patterns"))
			check_pattern(pattern);
		json_foreach(pattern, json_get(entry, "not_after"))
			check_pattern(pattern);
		check_pattern(json_get(entry, "except"));
		if (json_get(entry, "while"))
			require_one_of(json_get(entry, "while"), "starting serving");
		require(!check || log_check_named(check->valuestring), check, "no such check");
		require(!excuses || has_entry(rules, excuses->valuestring), excuses,
		        "no such rule");
	}
	json_foreach(entry, rules) {
		require(log_rule_fires(entry, "match"), json_get(entry, "match"),
		        "it does not fire");
		require(!log_rule_fires(entry, "no_match"), json_get(entry, "no_match"),
		        "it fires");
	}
}

static bool applies_to(const cJSON *rule, const struct dialect *dialect)
{
	const cJSON *servers = json_at(rule, "when.server");

	return !servers || data_has(servers, dialect->name);
}

static bool is_fact(const char *name)
{
	struct doctor_findings findings = { 0 };
	struct launch_config launch;
	struct launch_facts facts;

	launch_config_init(&launch, CONFIG_UNSEEN, NULL);

	struct flag_context ctx = { &launch, &(struct server){ launch.dialect } };

	launch_facts_init(&facts, &ctx, &findings);

	bool is = *name >= 'a' && fact_exists(&facts, name);

	launch_facts_release(&facts);
	launch_config_release(&launch);
	doctor_findings_release(&findings);
	return is;
}

static void check_subject(const cJSON *rule, const cJSON *node, const char *name)
{
	const char *field = text_starts(name, "sampling.") ? name + strlen("sampling.") : NULL;

	if (is_fact(name) || data_has(dialects_gather("sampling.default_keys"), field) ||
	    data_has(dialects_gather("sampling.late_default_keys"), field))
		return;
	for (const struct dialect *d = dialect_list(); d->name; d++) {
		if (!applies_to(rule, d) || dialect_setting(d, name) ||
		    json_get(dialect_get(d, "sampling.options"), field))
			continue;
		require(*name < 'a', node, "'%s' is no fact, and no setting of %s", name, d->name);
		check_option(d, node, name);
	}
}

static void check_condition(const cJSON *rule, const cJSON *condition)
{
	const char *key = condition->string, *text = cJSON_GetStringValue(condition);

	if (text_equal(key, "server")) {
		check_entry(condition, "[a]", "");
		json_foreach(name, condition)
			require(dialect_named(name->valuestring) &&
			                text_equal(dialect_named(name->valuestring)->name,
			                           name->valuestring),
			        name, "no such server '%s'", name->valuestring);
	} else if (text_is_one_of(key, "since not_since before not_before")) {
		for (const struct dialect *d = dialect_list(); d->name; d++)
			require(!applies_to(rule, d) ||
			                json_get(dialect_get(d, "releases.changes"), text),
			        condition, "%s has no such change", d->name);
	} else {
		check_subject(rule, condition, key);
		if (!cJSON_IsBool(condition) &&
		    !(*key == '-' && text_is_one_of(text, "missing enabled disabled")))
			check_entry(condition, tests_shape, "");
	}
}

static void check_message(const cJSON *rule)
{
	const cJSON *message = json_get(rule, "message");

	for (const char *p = message->valuestring; (p = strchr(p, '{')); p++) {
		char *name = xstrndup(p + 1, strcspn(p + 1, "}"));
		bool has_format = text_starts(name, "number:") || text_starts(name, "count:") ||
		                  text_starts(name, "option:");

		if (!text_equal(name, "found") || !json_get(rule, "check"))
			check_subject(rule, message, has_format ? strchr(name, ':') + 1 : name);
		free(name);
	}
}

/* The entry's own conditions must decide; and for `match`, no earlier entry may silence it. */
static void run_launch_example(const cJSON *entry, const char *key)
{
	const cJSON *example = json_get(entry, key);
	struct doctor_findings findings = { 0 };
	struct launch_config launch;
	struct launch_facts facts;

	write_text("serve.yaml", json_string_or(entry, "config", ""));
	launch_config_init(&launch, CONFIG_SHELL, example->valuestring);

	struct flag_context ctx = { &launch, &(struct server){ launch.dialect },
		                    json_get(entry, "shown") };

	launch_check(&ctx, &findings);
	launch_facts_init(&facts, &ctx, &findings);

	char *message = launch_rule_message(&facts, entry);

	if (text_equal(key, "match"))
		require(message && has_finding(&findings, json_string(entry, "name"), message),
		        example, "it does not fire");
	else
		require(!message, example, "it fires");
	free(message);
	launch_facts_release(&facts);
	launch_config_release(&launch);
	doctor_findings_release(&findings);
}

TEST(each_launch_rule_is_sound_and_tells_its_examples_apart)
{
	const cJSON *rules = open_file("launch-rules");

	json_foreach(entry, rules) {
		const cJSON *check = json_get(entry, "check"), *when = json_get(entry, "when");

		check_entry(entry, launch_rule_shape, check ? "message" : "message when");
		check_rule(entry);
		require(!check || launch_check_named(check->valuestring), check, "no such check");
		require(!when || cJSON_IsObject(when), when, "expected a mapping");
		json_foreach(condition, when)
			check_condition(entry, condition);
		json_foreach(name, json_get(entry, "unless"))
			require(has_entry(rules, name->valuestring), name, "no such rule");
		check_message(entry);
	}
	json_foreach(entry, rules) {
		run_launch_example(entry, "match");
		run_launch_example(entry, "no_match");
	}
}

TEST(any_type_but_the_precise_ones_is_quantised)
{
	cJSON *widths =
		yaml("{auto: 16, BF16: 16, f32: 32, $KV: 16, '${KV:-fp8}': 16, q$BITS: 16,"
	             " fp8_e4m3: 8, fp8_e5m2: 8, mxfp8: 8, q8_0: 8, int8_per_token_head: 8,"
	             " kvarn8: 8, unheard_of: 8, q5_1: 5, iq4_nl: 4, kvarn4: 4, q4_$N: 4,"
	             " turboquant_k8v4: 4, fp4_e4m3_block16: 4, octave_k3v4: 3, turbo3: 3}");

	json_foreach(type, widths)
		if (type_bits(type->string) != (int)type->valuedouble)
			fail_msg("%s has %d bits", type->string, type_bits(type->string));
	cJSON_Delete(widths);
}

#define FAULT_KEYS "{name: a, severity: a, found: a, meaning: a}"

static void each_template_check_has_its_place_and_follows_what_it_needs(void **state)
{
	static const char shape[] = "{subject: a, conversation: a, place: a, mark: a, twin: a, "
				    "signs: [a], refusals: [a], needs: a, not_on: [a],"
				    " decides_tools: true, lost: " FAULT_KEYS
				    ", printed: " FAULT_KEYS ", refused: " FAULT_KEYS "}";
	const cJSON *file = open_file("template-probes"),
		    *conversations = json_get(file, "conversations");
	struct strlist earlier = { 0 };

	(void)state;
	json_foreach(check, json_get(file, "checks")) {
		const char *needs = json_string(check, "needs"), *twin = json_string(check, "twin");

		check_entry(check, shape, "subject conversation place lost");
		json_foreach(fault, check)
			if (cJSON_IsObject(fault))
				require_keys(fault, "name severity found meaning");

		char *text = json_text(json_get(conversations, json_string(check, "conversation")));
		char *place = xasprintf("$%s", json_string(check, "place"));

		require(strstr(text, place), check, "the conversation has no %s", place);
		require(!twin || json_get(conversations, twin), check, "unknown twin");
		require(!needs || strlist_has(&earlier, needs), check, "it needs no earlier check");
		strlist_add(&earlier, json_string(check, "subject"));
		free(place);
		free(text);
	}
	strlist_release(&earlier);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_server_has_known_keys),
		cmocka_unit_test(each_flag_has_known_keys),
		cmocka_unit_test(each_template_check_has_its_place_and_follows_what_it_needs),
		cmocka_unit_test(each_log_rule_is_sound_and_tells_its_examples_apart),
		cmocka_unit_test(each_launch_rule_is_sound_and_tells_its_examples_apart),
		cmocka_unit_test(any_type_but_the_precise_ones_is_quantised),
	};
	char *folder =
		xasprintf("%s/qwendiag-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");

	if (!mkdtemp(folder) || chdir(folder) < 0)
		return 1;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	unlink("server.log");
	unlink("serve.yaml");
	rmdir(folder);
	free(folder);
	return failures;
}
