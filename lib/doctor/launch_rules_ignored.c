#include "doctor/launch_rules_ignored.h"

#include <string.h>

#include "base/text.h"
#include "flags/catalogue.h"
#include "flags/release.h"

enum loss { LOSS_NONE, LOSS_POSSIBLE, LOSS_CERTAIN };

/* Of a default that vLLM is not known to read. */
static enum loss loss_of(const struct launch_facts *f, const cJSON *entry)
{
	double neutral = text_equal(entry->string, "repeat_penalty") ? 1 : 0;

	if (text_ends(entry->string, "_penalty") && entry->valuedouble == neutral)
		return LOSS_NONE;
	if (text_is_one_of(entry->string, VLLM_LATE_DEFAULTS) &&
	    !vllm_before(f->at, VLLM_READS_DEFAULT_PENALTIES))
		return LOSS_POSSIBLE;
	return LOSS_CERTAIN;
}

static char *unread_overrides(struct launch_facts *f, enum loss loss, const char *advice)
{
	bool depends_on_release = true;
	struct buf keys = { 0 };

	json_foreach(entry, cJSON_IsObject(f->overrides) ? f->overrides : NULL) {
		if (loss_of(f, entry) != loss || vllm_reads_default(f->at, entry->string) ||
		    !text_is_one_of(entry->string, "presence_penalty frequency_penalty "
		                                   "repeat_penalty max_tokens seed stop"))
			continue;
		buf_separate(&keys, " and ");
		buf_adds(&keys, entry->string);
		depends_on_release &= text_is_one_of(entry->string, VLLM_LATE_DEFAULTS);
	}
	if (!keys.len)
		return NULL;

	const char *which = depends_on_release ? "vLLM before 0.31" : "vLLM";
	const char *later =
		depends_on_release ? "" : ", and since 0.31 the presence and frequency penalties";
	char *message = xasprintf("%s ignores %s in --override-generation-config; it takes "
	                          "temperature, top_p, top_k, min_p, repetition_penalty and "
	                          "max_new_tokens from there%s. %s",
	                          which, keys.data, later, advice);

	buf_release(&keys);
	return message;
}

char *rule_ignored_sampling(struct launch_facts *f)
{
	return unread_overrides(f, LOSS_CERTAIN, "Have the agent send it with each request.");
}

char *rule_maybe_ignored_sampling(struct launch_facts *f)
{
	return unread_overrides(f, LOSS_POSSIBLE,
	                        "If yours is that old, have the agent send it with each request.");
}

char *rule_ignored_neutral_sampling(struct launch_facts *f)
{
	return unread_overrides(
		f, LOSS_NONE,
		"At this value nothing is lost, but another would have to come with "
		"each request.");
}

/* NULL if the option is given too, or a script may make it from the variable. */
static const char *lone_variable(struct launch_facts *f, const char *name, const char *option)
{
	bool used = f->launch->template && strstr(f->launch->template, name);

	return !used && fact_lacks(f, option) ? fact_variable(f, name) : NULL;
}

char *rule_ignored_backend(struct launch_facts *f)
{
	const char *value = lone_variable(f, "VLLM_ATTENTION_BACKEND", "--attention-backend");

	return say_if(value && *value && fact_lacks(f, "--attention-config") &&
	                      !vllm_before(f->at, VLLM_IGNORES_BACKEND_VARIABLE),
	              "Since 0.15, vLLM does not read VLLM_ATTENTION_BACKEND, and chooses the "
	              "kernel itself. Use --attention-backend.");
}

char *rule_ignored_variable(struct launch_facts *f)
{
	const char *value = lone_variable(f, "VLLM_ENFORCE_EAGER", "--enforce-eager");

	return say_if(text_is_one_of(value, ON_WORDS),
	              "VLLM_ENFORCE_EAGER is not a variable that vLLM reads, so CUDA graphs stay "
	              "on. Use --enforce-eager.");
}

char *rule_ignored_false(struct launch_facts *f)
{
	if (!f->denial || vllm_heeds_false(f->at))
		return NULL;
	return xasprintf(
		"vLLM drops '%s: false' from a --config file, and its "
		"default applies; since 0.28, only `vllm serve` does. Write 'no-%s: true'.",
		f->denial, f->denial);
}

char *rule_ignored_json(struct launch_facts *f)
{
	for (struct arg whole = { 0 }; args_next(&f->args, &whole);) {
		if (!text_starts(whole.value, "{") || whole.word[strcspn(whole.word, ".=")] == '.')
			continue;
		for (struct arg key = { 0 }; args_next(&f->args, &key);)
			if (key.word[strcspn(key.word, ".=")] == '.' &&
			    args_spells(f->args.dialect, key.word, whole.word))
				return xasprintf(
					"%.*s replaces the whole JSON value of that option; it "
					"does not add to it. Put the key inside the JSON.",
					(int)strcspn(key.word, "="), key.word);
	}
	return NULL;
}

char *rule_ignored_thinking_switch(struct launch_facts *f)
{
	return say_if(
		text_equal_nocase(json_string(f->template_defaults, "enable_thinking"), "false"),
		"enable_thinking is the string \"false\", and only the boolean turns thinking off. "
		"Write it without quotes, in lower case.");
}

char *rule_ignored_spec_none(struct launch_facts *f)
{
	return say_if(f->speculates && text_equal(fact_option(f, "--spec-type"), "none"),
	              "--spec-type none cancels neither an earlier type nor a draft model, so "
	              "speculation stays on. Remove those options instead.");
}
