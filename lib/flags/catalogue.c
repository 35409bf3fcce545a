#include "flags/catalogue.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"

/* Each flips toward the plainer or more precise setting, or toward the model maker's advice. */
const struct flag_info flag_catalogue[] = {
	{ "thinking", "on → off", flag_thinking, .per_request = true },
	{ "preserve-thinking", "earlier turns' reasoning dropped → replayed, or the reverse",
	  flag_preserve_thinking, .per_request = true },
	{ "spec", "speculative decoding (MTP, DFlash, draft model, n-gram) → off", flag_spec,
	  "speculation" },
	{ "kv-cache", "quantised → 16 bits", flag_kv_cache, "kv_cache" },
	{ "prefix-cache", "used → bypassed by each request; =launch turns it off at the start",
	  flag_prefix_cache, "prefix_cache", .per_request = true },
	{ "chunked-prefill", "on → off; =N sets the batch size", flag_chunked_prefill,
	  "chunked_prefill_size" },
	{ "cuda-graphs", "on → off", flag_cuda_graphs, "cuda_graphs" },
	{ "attention", "the current kernel → Triton, or flash attention → off", flag_attention,
	  "attention_backend" },
	{ "dtype", "auto or float16 → bfloat16", flag_dtype, "dtype" },
	{ "tool-parser", "qwen3_coder → qwen3_xml, or the reverse", flag_tool_parser,
	  "tool_call_parser" },
	{ "reasoning-parser", "on → off, or none → qwen3", flag_reasoning_parser,
	  "reasoning_parser" },
	{ "template", "a custom chat template → the model's own; =FILE", flag_template,
	  "template" },
	{ "ctx-checkpoints", "on → 0", flag_ctx_checkpoints },
	{ "memory", "as now → more headroom", flag_memory, "mem_fraction_static" },
	{ "moe-backend", "a chosen one → the default", flag_moe_backend, "moe_runner_backend" },
	{ "patches", "compose mounts over the server's code → none", flag_patches },
	{ "stream", "streamed → whole, or the reverse", flag_stream, .per_request = true },
	{ "temperature", "as now → 1.0", flag_temperature, .per_request = true },
	{ "repetition-penalty", "none → 1.1, or any → none", flag_repetition_penalty,
	  .per_request = true },
	{ "presence-penalty", "none → 1.5, or any → none", flag_presence_penalty,
	  .per_request = true },
	{ "min-p", "as now → 0", flag_min_p, .per_request = true },
	{ "max-tokens", "as now → twice that, and at least 32768", flag_max_tokens,
	  .per_request = true },
	{ "image", "the service's image → =IMAGE", flag_image, .needs_value = true },
	{ "model", "the model → =NAME, without a draft model", flag_model, "model_path",
	  .needs_value = true },
	{ "system", "the system prompt → with =TEXT added", flag_system, .needs_value = true,
	  .per_request = true },
	{ NULL },
};

void flag_add(struct flag *flag, const char *format, ...)
{
	struct buf text = { 0 };
	struct error err;
	va_list args;

	if (flag->untested)
		return;
	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);

	char *edit = edit_parse(text.data, &err);

	if (edit)
		strlist_take(&flag->edits, edit);
	else
		flag_cannot(flag, "%s", err.message);
	buf_release(&text);
}

void flag_cannot(struct flag *flag, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	if (flag->untested)
		return;
	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	flag->untested = buf_detach(&text);
	strlist_release(&flag->edits);
}

void flag_set_option(struct flag *flag, const char *option, const char *value)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, value);
	flag_add(flag, "args:%s %s", option, quoted.data);
	buf_release(&quoted);
}

void flag_not_here(struct flag *flag, const struct flag_context *at)
{
	if (server_of(at) == DIALECT_GENERIC)
		flag_cannot(flag,
		            "this server's spelling of it is not known; give that with --define "
		            "'%s=args:...'",
		            flag->name);
	else
		flag_cannot(flag, "%s has no such setting", at->launch->dialect->title);
}

bool flag_switch(struct flag *flag, bool absent)
{
	if (flag->value && !text_is_one_of(flag->value, ON_WORDS " " OFF_WORDS))
		flag_cannot(flag, "'%s' is neither on nor off", flag->value);
	return flag->value ? text_is_one_of(flag->value, ON_WORDS) : absent;
}

bool option_is(const struct flag_context *at, const char *option, const char *words)
{
	char *value = launch_config_get(at->launch, option);
	bool is = text_is_one_of(value, words);

	free(value);
	return is;
}

double option_number(const struct flag_context *at, const char *option, double absent)
{
	char *value = launch_config_get(at->launch, option), *end = NULL;
	double number = value ? strtod(value, &end) : absent;

	if (value && end == value)
		number = absent;
	free(value);
	return number;
}
