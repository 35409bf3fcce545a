/* The functions that `check` can name in data/launch-rules.yaml, for what `when` cannot say. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/setting.h"
#include "doctor/launch_facts.h"
#include "doctor/launch_unread.h"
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

/* The first size that the server does not read as it is written, with its option. */
static char *misread_size(struct launch_facts *f)
{
	json_foreach(option, dialect_get(f->dialect, "launch.sizes.options")) {
		const char *name = option->valuestring, *value = fact(f, name);

		if (value && setting_is_misread(f->dialect, value))
			return xasprintf("%s%c%.40s", name, *name == '-' ? ' ' : '=', value);
	}
	return NULL;
}

/* The first switch whose value is none of the server's words, with that value. */
static char *misread_switch(struct launch_facts *f)
{
	json_foreach(option, dialect_get(f->dialect, "launch.takes_words")) {
		const char *name = option->valuestring, *value = fact(f, name);

		if (value && *value && !value_is_unknown(value) &&
		    !text_is_one_of(value, "auto -1") && !setting_is_on(f->launch, name) &&
		    !setting_is_off(f->launch, name))
			return xasprintf("'%.40s' for %s", value, name);
	}
	return NULL;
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

static char *option_with_equals(struct launch_facts *f)
{
	for (struct arg arg = { 0 }; args_next(&f->args, &arg);)
		if (arg.value && strchr(arg.word, '=') && launch_config_program(f->launch))
			return xstrndup(arg.word, strcspn(arg.word, "="));
	return NULL;
}

/* Another name of the same option may still be taken, so only this spelling counts. */
static bool is_written(struct launch_facts *f, const char *name, bool only_bare)
{
	bool found = *name != '-' && launch_config_has(f->launch, name);

	for (struct arg arg = { 0 }; args_next(&f->args, &arg);) {
		char *written = args_written_name(arg.word);

		found |= arg.value && text_equal(written, name) && !(only_bare && *arg.value);
		free(written);
	}
	return found;
}

static void add_refusal(struct buf *text, const char *server, const cJSON *entry, const char *name)
{
	const char *since = json_string(entry, "since"), *before = json_string(entry, "before");

	buf_separate(text, " ");
	buf_adds(text, server);
	if (since)
		buf_addf(text, " since %s", since);
	if (before)
		buf_addf(text, "%s before %s", since ? " and" : "", before);
	buf_addf(text, " will not start with %s%s. ", json_true(entry, "bare") ? "a bare " : "",
	         name);
	if (json_string(entry, "instead"))
		buf_addf(text, "Use %s.", json_string(entry, "instead"));
	else
		buf_adds(text, "Remove it.");
}

/* Sentences about each option that is refused with this certainty. */
static char *refusals(struct launch_facts *f, enum refusal certainty)
{
	/* A wrapper's own options may have the same names, and a server that runs has taken its
	 * own. */
	bool is_direct = !f->launch->seen_in && launch_config_program(f->launch);
	struct buf text = { 0 };

	json_foreach(entry, is_direct ? dialect_get(f->dialect, "releases.refused") : NULL) {
		enum refusal refusal = release_refusal(f->ctx, entry);

		json_foreach(name, refusal == REFUSAL_NONE ? NULL : json_get(entry, "options")) {
			if (!is_written(f, name->valuestring, json_true(entry, "bare")))
				continue;
			if (refusal == certainty)
				add_refusal(&text, f->dialect->title, entry, name->valuestring);
			else if (refusal == REFUSAL_POSSIBLE && certainty == REFUSAL_LIKELY)
				unchecked(f->findings,
				          "whether this %s takes %s, which changed in %s",
				          f->dialect->title, name->valuestring,
				          json_string(entry, "since"));
		}
	}
	return text.data;
}

static char *refused_options(struct launch_facts *f)
{
	return refusals(f, REFUSAL_CERTAIN);
}

static char *likely_refused_options(struct launch_facts *f)
{
	return refusals(f, REFUSAL_LIKELY);
}

const struct fact_function *launch_check_named(const char *name)
{
	static const struct fact_function checks[] = {
		{ "defaults_lost", defaults_lost },
		{ "defaults_maybe_lost", defaults_maybe_lost },
		{ "neutral_defaults_lost", neutral_defaults_lost },
		{ "dotted_key_beside_json", dotted_key_beside_json },
		{ "misread_size", misread_size },
		{ "misread_switch", misread_switch },
		{ "mounts_over_code", mounts_over_code },
		{ "option_with_equals", option_with_equals },
		{ "refused_options", refused_options },
		{ "likely_refused_options", likely_refused_options },
	};

	for (size_t i = 0; i < ARRAY_LEN(checks); i++)
		if (text_equal(checks[i].name, name))
			return &checks[i];
	return NULL;
}
