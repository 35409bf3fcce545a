/* The functions that `check` can name in data/launch-rules.yaml, for what `when` cannot say. */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "doctor/launch_facts.h"
#include "flags/release.h"

#define LATE_CHANGE "reads-default-penalties"

enum loss { LOSS_NONE, LOSS_POSSIBLE, LOSS_CERTAIN };

static bool is_read_since_late_change(const struct launch_facts *f, const cJSON *entry)
{
	return data_has(dialect_get(f->dialect, "sampling.late_default_keys"), entry->string);
}

/* What is lost with a sampling default that vLLM is not known to read. */
static enum loss loss_of(const struct launch_facts *f, const cJSON *entry)
{
	double neutral = text_equal(entry->string, "repeat_penalty") ? 1 : 0;

	if (text_ends(entry->string, "_penalty") && entry->valuedouble == neutral)
		return LOSS_NONE;
	if (is_read_since_late_change(f, entry) && !release_before(f->ctx, LATE_CHANGE))
		return LOSS_POSSIBLE;
	return LOSS_CERTAIN;
}

/* A sentence that names the ignored defaults with this loss. */
static char *ignored_defaults(struct launch_facts *f, enum loss loss)
{
	const char *release = release_of(f->ctx, LATE_CHANGE);
	bool depends_on_release = true;
	struct buf keys = { 0 }, text = { 0 };

	json_foreach(entry, cJSON_IsObject(f->sampling_defaults) ? f->sampling_defaults : NULL) {
		if (loss_of(f, entry) != loss || release_reads_default(f->ctx, entry->string) ||
		    !text_is_one_of(entry->string, "presence_penalty frequency_penalty "
		                                   "repeat_penalty max_tokens seed stop"))
			continue;
		buf_separate(&keys, " and ");
		buf_adds(&keys, entry->string);
		depends_on_release &= is_read_since_late_change(f, entry);
	}
	if (!keys.len)
		return NULL;
	buf_adds(&text, "vLLM");
	if (depends_on_release)
		buf_addf(&text, " before %s", release);
	buf_addf(&text,
	         " ignores %s in --override-generation-config; it takes temperature, top_p, top_k, "
	         "min_p, repetition_penalty and max_new_tokens from there",
	         keys.data);
	if (!depends_on_release)
		buf_addf(&text, ", and since %s the presence and frequency penalties", release);
	buf_addc(&text, '.');
	buf_release(&keys);
	return buf_detach(&text);
}

static char *defaults_lost(struct launch_facts *f)
{
	return ignored_defaults(f, LOSS_CERTAIN);
}

static char *defaults_maybe_lost(struct launch_facts *f)
{
	return ignored_defaults(f, LOSS_POSSIBLE);
}

static char *neutral_defaults_lost(struct launch_facts *f)
{
	return ignored_defaults(f, LOSS_NONE);
}

static bool is_dotted(const char *word)
{
	return word[strcspn(word, ".=")] == '.';
}

/* The dotted key of an option that is also given a whole JSON value. */
static char *dotted_key_beside_json(struct launch_facts *f)
{
	for (struct arg whole = { 0 }; args_next(&f->args, &whole);) {
		if (!text_starts(whole.value, "{") || is_dotted(whole.word))
			continue;
		for (struct arg key = { 0 }; args_next(&f->args, &key);)
			if (is_dotted(key.word) && args_spells(f->dialect, key.word, whole.word))
				return xstrndup(key.word, strcspn(key.word, "="));
	}
	return NULL;
}

static char *thinking_switch_as_text(struct launch_facts *f)
{
	const char *text = json_string(f->template_defaults, "enable_thinking");

	return text_equal_nocase(text, "false") ? xstrdup(text) : NULL;
}

/* The names of what is mounted over the server's code, and the commands that patch it. */
static char *mounts_over_code(struct launch_facts *f)
{
	struct strlist mounts = { 0 }, commands = { 0 };
	struct buf names = { 0 };

	launch_config_patches(f->launch, &mounts, &commands);
	for (size_t i = 0; i < mounts.count + commands.count; i++) {
		buf_separate(&names, ", ");
		if (i < mounts.count)
			buf_adds(&names, path_base(mounts.items[i]));
		else
			buf_addf(&names, "'%.80s'", commands.items[i - mounts.count]);
	}
	strlist_release(&mounts);
	strlist_release(&commands);
	return names.data;
}

/* The whole message for the first option that llama.cpp would refuse. */
static char *refused_option(struct launch_facts *f)
{
	for (struct arg arg = { 0 }; args_next(&f->args, &arg);) {
		if (args_spells(f->dialect, arg.word, "--ctx-cache"))
			return xstrdup("llama.cpp has no --ctx-cache, and will not start. You may "
			               "mean --cache-ram or --ctx-checkpoints.");
		if (arg.value && strchr(arg.word, '=') && command_dialect(f->launch->command))
			return xasprintf("llama.cpp does not take %.*s=VALUE, and will not start. "
			                 "Put a space in place of the equals sign.",
			                 (int)strcspn(arg.word, "="), arg.word);
	}
	return NULL;
}

const struct fact_function *launch_check_named(const char *name)
{
	static const struct fact_function checks[] = {
		{ "defaults_lost", defaults_lost },
		{ "defaults_maybe_lost", defaults_maybe_lost },
		{ "neutral_defaults_lost", neutral_defaults_lost },
		{ "dotted_key_beside_json", dotted_key_beside_json },
		{ "thinking_switch_as_text", thinking_switch_as_text },
		{ "mounts_over_code", mounts_over_code },
		{ "refused_option", refused_option },
	};

	for (size_t i = 0; i < ARRAY_LEN(checks); i++)
		if (text_equal(checks[i].name, name))
			return &checks[i];
	return NULL;
}
