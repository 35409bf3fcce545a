#include "doctor/launch_rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "doctor/launch_facts.h"
#include "flags/release.h"

static bool test_holds(struct launch_facts *f, const char *subject, const cJSON *test)
{
	const char *name = test->string, *value = fact(f, subject);

	if (text_equal(name, "is"))
		return data_has(test, value);
	if (text_equal(name, "is_not"))
		return value && !data_has(test, value);
	if (text_equal(name, "starts"))
		return text_starts(value, test->valuestring);
	if (text_equal(name, "mentions"))
		return data_mentions(test, value);
	if (text_equal(name, "omits"))
		return !data_mentions(test, value);
	if (text_equal(name, "below"))
		return fact_number(f, subject) < test->valuedouble;
	if (text_equal(name, "above"))
		return fact_number(f, subject) > test->valuedouble;
	return text_equal(name, "at_least") && fact_number(f, subject) >= test->valuedouble;
}

static bool condition_holds(struct launch_facts *f, const cJSON *condition)
{
	const char *key = condition->string;

	if (text_equal(key, "server"))
		return data_has(condition, f->dialect->name);
	if (text_is_one_of(key, "since not_since"))
		return release_since(f->ctx, condition->valuestring) == text_equal(key, "since");
	if (text_is_one_of(key, "before not_before"))
		return release_before(f->ctx, condition->valuestring) == text_equal(key, "before");
	if (cJSON_IsBool(condition))
		return fact(f, key) ? cJSON_IsTrue(condition) : cJSON_IsFalse(condition);
	if (text_equal(cJSON_GetStringValue(condition), "missing"))
		return fact_lacks(f, key);
	if (cJSON_IsString(condition))
		return fact_switch(f, key, text_equal(condition->valuestring, "enabled"));
	json_foreach(test, condition)
		if (!test_holds(f, key, test))
			return false;
	return true;
}

/* Adds the text for what stands between braces in a message. */
static void add_placeholder(struct buf *out, struct launch_facts *f, const char *name,
                            const char *found)
{
	const char *colon = strchr(name, ':'), *subject = colon ? colon + 1 : name;
	const char *text = text_equal(name, "found") ? found : fact(f, subject);

	if (text_starts(name, "option:"))
		text = dialect_setting(f->dialect, subject);
	if (text_starts(name, "number:"))
		buf_addf(out, "%g", fact_number(f, subject));
	else if (text_starts(name, "count:"))
		buf_adds(out, format_count((int64_t)MIN(fact_number(f, subject), INT32_MAX)).s);
	else if (text)
		buf_adds(out, text);
}

char *launch_rule_message(struct launch_facts *f, const cJSON *rule)
{
	json_foreach(condition, json_get(rule, "when"))
		if (!condition_holds(f, condition))
			return NULL;

	const struct fact_function *check = launch_check_named(json_string(rule, "check"));
	const char *rest = json_string(rule, "message"), *open, *close;
	char *found = check ? check->find(f) : NULL;
	struct buf message = { 0 };

	if (check && !found)
		return NULL;
	for (; (open = strchr(rest, '{')) && (close = strchr(open, '}')); rest = close + 1) {
		char *name = xstrndup(open + 1, (size_t)(close - open) - 1);

		buf_add(&message, rest, (size_t)(open - rest));
		add_placeholder(&message, f, name, found);
		free(name);
	}
	buf_adds(&message, rest);
	free(found);
	return buf_detach(&message);
}

static bool any_has_fired(const struct doctor_findings *findings, const cJSON *names)
{
	for (size_t i = 0; i < findings->count; i++)
		if (data_has(names, findings->items[i].rule.name))
			return true;
	return false;
}

void launch_check(const struct flag_context *ctx, struct doctor_findings *findings)
{
	struct launch_facts facts;

	launch_facts_init(&facts, ctx, findings);
	json_foreach(entry, data_file("launch-rules")) {
		bool is_needless = any_has_fired(findings, json_get(entry, "unless"));
		char *message = is_needless ? NULL : launch_rule_message(&facts, entry);
		struct rule rule = rule_read(entry);

		if (message)
			doctor_findings_add(findings, &rule, "%s", message);
		free(message);
	}
	launch_facts_release(&facts);
}
