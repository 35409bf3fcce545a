/* A rule is a row of the table below, and a function that gives its message or NULL. */
#include "doctor/launch_rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "doctor/launch_facts.h"
#include "doctor/launch_rules_ignored.h"
#include "doctor/launch_rules_unread.h"
#include "flags/catalogue.h"
#include "flags/release.h"

enum {
	SMALL_CONTEXT = 8192,
	SMALL_OUTPUT = 8000,
	MANY_CHUNKS = 20,
};

#define TIGHT_MEMORY_SHARE 0.93
#define LOW_TEMPERATURE 0.5
#define HIGH_REPETITION_PENALTY 1.1
#define HIGH_PRESENCE_PENALTY 1.5

static struct figure tokens(double count)
{
	return format_count((int64_t)MIN(count, INT32_MAX));
}

/* Parsers and thinking */

static char *no_tool_parser(struct launch_facts *f)
{
	if (f->server == DIALECT_LLAMA_CPP)
		return say_if(
			fact_switch(f, "--no-jinja", "--jinja") ||
				fact_switch(f, "--skip-chat-parsing", "--no-skip-chat-parsing"),
			"With --no-jinja or --skip-chat-parsing, llama.cpp returns no tool "
			"calls. Remove that option.");
	if (f->server == DIALECT_SGLANG)
		return say_if(fact_lacks(f, "--tool-call-parser"),
		              "There is no --tool-call-parser, so calls reach the agent as plain "
		              "text. Add the model's parser (qwen3_coder for Qwen3.5 and 3.6).");
	return say_if(
		!text_mentions(f->model, "gpt-oss") && (fact_lacks(f, "--tool-call-parser") ||
	                                                fact_lacks(f, "--enable-auto-tool-choice")),
		"vLLM refuses an agent's requests unless it has both --enable-auto-tool-choice and "
		"--tool-call-parser (qwen3_coder for Qwen3.5 and 3.6). Give both.");
}

static char *wrong_tool_parser(struct launch_facts *f)
{
	const char *parser = fact_option(f, "--tool-call-parser");

	if (!f->hybrid || text_mentions(f->model, "qwen3-next") ||
	    fact_option(f, "--chat-template") || !text_is_one_of(parser, "hermes qwen qwen25"))
		return NULL;
	return xasprintf("The %s parser reads calls as JSON, but this model's template writes them "
	                 "as <function=...> tags. Use --tool-call-parser qwen3_coder.",
	                 parser);
}

static char *no_reasoning_parser(struct launch_facts *f)
{
	if (f->server == DIALECT_LLAMA_CPP)
		return say_if(f->thinks && text_equal(fact_option(f, "--reasoning-format"), "none"),
		              "With --reasoning-format none, the agent gets the thinking as part "
		              "of the answer. Remove that option.");
	return say_if(f->thinks && fact_lacks(f, "--reasoning-parser"),
	              "This model thinks, and there is no reasoning parser, so the agent gets the "
	              "thinking as part of the answer. Add --reasoning-parser qwen3.");
}

static bool thinks_before_xml_calls(struct launch_facts *f)
{
	const cJSON *asked = json_get(f->template_defaults, "enable_thinking");

	return (f->thinks || cJSON_IsTrue(asked)) && fact_option(f, "--reasoning-parser") &&
	       text_is_one_of(fact_option(f, "--tool-call-parser"), "qwen3_coder qwen3_xml");
}

static char *thinking_hides_calls(struct launch_facts *f)
{
	if (!thinks_before_xml_calls(f) || !vllm_before(f->at, VLLM_HAS_ONE_QWEN_PARSER))
		return NULL;
	return xasprintf("Thinking is on with the %s parser. vLLM %s can lose a tool call that "
	                 "begins inside the thinking, and the agent sees an empty turn. Upgrade, "
	                 "or turn thinking off.",
	                 fact_option(f, "--tool-call-parser"), f->tag);
}

static char *thinking(struct launch_facts *f)
{
	if (f->server == DIALECT_VLLM && thinks_before_xml_calls(f))
		return xasprintf(
			"With thinking on, a turn comes back empty if the model ends it "
			"mid-thought, or writes a call there that %s does not pick up. %sIf "
			"your agent just stops, try thinking off first.",
			fact_option(f, "--tool-call-parser"),
			text_starts(f->tag, "nightly-")
				? "Check the date of your nightly: builds from before 15 June 2026 "
				  "lose more such calls. "
				: "");
	return say_if(f->thinks && f->hybrid,
	              "With thinking on, a turn comes back empty if the model ends it mid-thought. "
	              "If your agent just stops, try thinking off first.");
}

static char *reasoning_dropped(struct launch_facts *f)
{
	if (!fact_option(f, "--reasoning-parser") || !f->thinks ||
	    !vllm_since(f->at, VLLM_DROPS_REASONING_CONTENT) ||
	    !vllm_before(f->at, VLLM_READS_REASONING_CONTENT_AGAIN))
		return NULL;
	return xasprintf("vLLM %s silently drops earlier thinking that an agent sends back as "
	                 "reasoning_content. Upgrade, or have the agent send it as reasoning.",
	                 f->tag);
}

static char *custom_template(struct launch_facts *f)
{
	return say_if(fact_option(f, "--chat-template") || fact_option(f, "--chat-template-file"),
	              "The chat template is not the model's own. If it writes thinking or calls "
	              "differently, the parsers may miss them.");
}

/* Speculation, memory and the engine */

/* The public comparison covers MTP on Qwen3.6, whose architecture is Qwen3.5's. */
static char *mtp_with_prefix_cache(struct launch_facts *f)
{
	return say_if(f->hybrid && !text_mentions(f->model, "next") && f->uses_mtp &&
	                      f->caches_prefixes,
	              "MTP and prefix caching are both on. With Qwen3.6 on vLLM 0.23, that broke "
	              "tool calls on repeated prompts until the cache was turned off. Try "
	              "--no-enable-prefix-caching, or no speculation.");
}

static char *spec_with_prefix_cache(struct launch_facts *f)
{
	return say_if(f->hybrid && f->speculates && f->caches_prefixes,
	              "Speculative decoding and prefix caching are both on. That has broken tool "
	              "calls with MTP on Qwen3.6, and may here too. Try "
	              "--no-enable-prefix-caching, or no speculation.");
}

static char *speculation(struct launch_facts *f)
{
	return say_if(f->speculates,
	              "Speculative decoding is on. It should not change the output, but it hands "
	              "the parsers several tokens at once, and is often blamed for broken calls.");
}

static char *draft_memory(struct launch_facts *f)
{
	const char *option =
		f->server == DIALECT_VLLM ? "--gpu-memory-utilization" : "--mem-fraction-static";
	double share = fact_number(f, option);

	if (share >= TIGHT_MEMORY_SHARE && (launch_config_has_draft_model(f->launch) ||
	                                    fact_option(f, "--speculative-draft-model-path")))
		return xasprintf("%s %g leaves little memory to spare beside a draft model, so a "
		                 "long prompt may kill a worker. Try 0.90, and check the server's "
		                 "log with --log.",
		                 option, share);
	return NULL;
}

static char *checkpoint_memory(struct launch_facts *f)
{
	return say_if(f->hybrid && f->speculates && fact_lacks(f, "--ctx-checkpoints"),
	              "llama.cpp keeps up to 32 context checkpoints for this model, beside what "
	              "speculation needs. If it runs out of memory, lower --ctx-checkpoints.");
}

static char *patches(struct launch_facts *f)
{
	struct strlist mounts = { 0 };
	struct buf names = { 0 };

	command_mounts(f->launch->command, &mounts);
	json_foreach(volume, f->launch->volumes)
		if (text_equal(json_string(volume, "type"), "bind"))
			strlist_take(&mounts,
			             xasprintf(":%s", json_string_or(volume, "target", "")));
	for (size_t i = 0; i < mounts.count; i++) {
		char *colon = strstr(mounts.items[i], ":/");

		if (!colon || !path_is_server_code(colon + 1))
			continue;
		colon[1 + strcspn(colon + 1, ":")] = '\0';
		/* Tuning tables and downloaded kernels live among the code. */
		if (text_ends(colon, ".json") || text_mentions(colon, "fused_moe/configs|cubin"))
			continue;
		buf_separate(&names, ", ");
		buf_adds(&names, path_base(colon + 1));
	}

	char *message = names.len ? xasprintf("Patches are mounted over the server's own code "
	                                      "(%s). A patch fits only the build that it was made "
	                                      "for. Try without the mounts.",
	                                      names.data)
	                          : NULL;

	buf_release(&names);
	strlist_release(&mounts);
	return message;
}

static char *maybe_unchunked_prefill(struct launch_facts *f)
{
	return say_if(f->hybrid && f->caches_prefixes &&
	                      fact_option(f, "--no-enable-chunked-prefill") &&
	                      !vllm_since(f->at, VLLM_CACHES_HYBRIDS_UNCHUNKED),
	              "With prefix caching on this model, vLLM before 0.35 will not start under "
	              "--no-enable-chunked-prefill. Remove that option.");
}

static char *unchunked_prefill(struct launch_facts *f)
{
	return vllm_before(f->at, VLLM_CACHES_HYBRIDS_UNCHUNKED) ? maybe_unchunked_prefill(f)
	                                                         : NULL;
}

static char *small_prefill_batch(struct launch_facts *f)
{
	const char *option =
		f->server == DIALECT_VLLM ? "--max-num-batched-tokens" : "--chunked-prefill-size";
	double batch = fact_number(f, option);

	if (batch >= 1 && f->context >= MANY_CHUNKS * batch)
		return xasprintf(
			"%s is %s, which is small for a context of %s tokens. That delays the "
			"first token of a long prompt; it is unlikely to stop a reply.",
			option, tokens(batch).s, tokens(f->context).s);
	return NULL;
}

static char *float16(struct launch_facts *f)
{
	const char *type = fact_option(f, "--dtype");
	bool by_checkpoint = text_mentions(f->model, "awq|gptq") &&
	                     (fact_lacks(f, "--dtype") || text_equal(type, "auto"));

	if (!f->hybrid || !(by_checkpoint || text_is_one_of(type, "half float16")))
		return NULL;
	return xasprintf("%s, which can overflow where bfloat16 does not. If replies are garbage "
	                 "such as !!!!, try --dtype bfloat16.",
	                 by_checkpoint ? "AWQ and GPTQ checkpoints often run in float16"
	                               : "The model runs in float16");
}

static char *coarse_cache(struct launch_facts *f)
{
	const char *type = fact_cache_type(f);

	return type_bits(type) < 8
	               ? xasprintf("The KV cache is %s, which is coarse enough to spoil exact "
	                           "copying and long conversations. Try 8 or 16 bits.",
	                           type)
	               : NULL;
}

static char *quantised_cache(struct launch_facts *f)
{
	const char *type = fact_cache_type(f);

	return type_bits(type) == 8
	               ? xasprintf(
				 "The KV cache is %s. That is usually harmless, but it changes the "
				 "output, and has been said both to cause loops and to cure them.",
				 type)
	               : NULL;
}

static char *cache_needs_flash(struct launch_facts *f)
{
	return say_if(type_bits(fact_option(f, "--cache-type-v")) < 16 &&
	                      text_is_one_of(fact_option(f, "--flash-attn"), OFF_WORDS),
	              "llama.cpp will not start with a quantised V cache and flash attention off. "
	              "Remove --flash-attn or --cache-type-v.");
}

/* Sampling and lengths */

static char *low_temperature(struct launch_facts *f)
{
	double temperature = fact_sampling(f, "temperature", "--temp");

	return f->thinks && temperature < LOW_TEMPERATURE
	               ? xasprintf("The default temperature is %g. A thinking model tends to loop "
	                           "when it is so low; Qwen advises 0.6 to 1.0.",
	                           temperature)
	               : NULL;
}

static char *penalties(struct launch_facts *f)
{
	double repetition = fact_sampling(f, "repetition_penalty", "--repeat-penalty");
	double presence = fact_sampling(f, "presence_penalty", "--presence-penalty");

	if (repetition > 1 && presence > 0)
		return xasprintf(
			"A repetition penalty (%g) and a presence penalty (%g) are both set. "
			"Together they can push the model into endless unrelated words. Keep one.",
			repetition, presence);
	if (repetition > HIGH_REPETITION_PENALTY || presence > HIGH_PRESENCE_PENALTY)
		return xasprintf("The %s penalty is %g. Code and tool calls must repeat "
		                 "themselves, and a penalty so high can garble them. Lower it.",
		                 repetition > 1 ? "repetition" : "presence",
		                 repetition > 1 ? repetition : presence);
	return NULL;
}

static char *output_cap(struct launch_facts *f)
{
	bool vllm = f->server == DIALECT_VLLM;
	double cap = vllm ? json_number(f->overrides, "max_new_tokens", NAN)
	                  : fact_number(f, "--n-predict");

	if (cap >= 1 && cap < SMALL_OUTPUT)
		return xasprintf(
			"%s limits replies to %s tokens%s, which thinking or one long call "
			"can use up. Raise it or remove it.",
			vllm ? "max_new_tokens" : "--n-predict", tokens(cap).s,
			vllm ? "" : " unless the agent sets its own limit");
	return NULL;
}

/* A live server's context is for the probes to judge. */
static char *short_context(struct launch_facts *f)
{
	if (!f->live && f->context < SMALL_CONTEXT)
		return xasprintf("The context is %s tokens, which an agent's prompt and tools can "
		                 "fill in a few turns.%s Raise it to 32,768 or more.",
		                 tokens(f->context).s,
		                 f->server == DIALECT_OLLAMA
		                         ? " Ollama then drops old messages without a word."
		                         : "");
	return NULL;
}

static char *default_context(struct launch_facts *f)
{
	return say_if(f->complete && isnan(f->context) &&
	                      !value_is_unknown(fact_variable(f, "OLLAMA_CONTEXT_LENGTH")),
	              "OLLAMA_CONTEXT_LENGTH is not set, so the context may be as small as 4,096 "
	              "tokens, past which Ollama drops old messages without a word. Set it, or "
	              "measure it with --url.");
}

static char *truncation(struct launch_facts *f)
{
	bool sglang = f->server == DIALECT_SGLANG;
	const char *option = sglang ? "--allow-auto-truncate" : "--context-shift";

	if (!fact_switch(f, option, "--no-context-shift"))
		return NULL;
	return xasprintf(
		"With %s, a conversation that is too long loses text silently, and the "
		"agent gets no error on which to compact it.%s Remove that option.",
		option,
		sglang ? ""
		       : " (For a model that cannot shift, llama.cpp logs that it ignores this.)");
}

static char *ignore_eos(struct launch_facts *f)
{
	return say_if(fact_option(f, "--ignore-eos"),
	              "--ignore-eos bans the token that ends a turn, so replies run on to their "
	              "limit. Remove it; against early stops, use qwendiag watch --nudge.");
}

/* The command as a whole */

static char *refused_option(struct launch_facts *f)
{
	for (struct arg arg = { 0 }; args_next(&f->args, &arg);) {
		if (args_spells(f->args.dialect, arg.word, "--ctx-cache"))
			return xstrdup("llama.cpp has no --ctx-cache, and will not start. You may "
			               "mean --cache-ram or --ctx-checkpoints.");
		if (arg.value && strchr(arg.word, '=') && command_dialect(f->launch->command))
			return xasprintf("llama.cpp does not take %.*s=VALUE, and will not start. "
			                 "Put a space in place of the equals sign.",
			                 (int)strcspn(arg.word, "="), arg.word);
	}
	return NULL;
}

static char *partly_read(struct launch_facts *f)
{
	if (f->launch->kind != CONFIG_UNSEEN && f->server == DIALECT_GENERIC)
		return xstrdup(
			"This does not look like vLLM, SGLang, llama.cpp or Ollama, so few rules "
			"apply. If a script starts the server, give it as --server @FILE.");
	return say_if(f->launch->kind != CONFIG_UNSEEN && !f->complete,
	              "Some arguments may come from a script, a variable or a file that could not "
	              "be read, so missing options were not looked for.");
}

enum {
	VLLM = 1 << DIALECT_VLLM,
	SGLANG = 1 << DIALECT_SGLANG,
	LLAMA_CPP = 1 << DIALECT_LLAMA_CPP,
	OLLAMA = 1 << DIALECT_OLLAMA,
	ANY = (1 << DIALECT_COUNT) - 1,
};

/* clang-format off */
static const struct launch_rule {
	struct rule rule;
	unsigned servers;
	char *(*check)(struct launch_facts *f);
	const char *yields_to; /* an earlier rule that says as much */
} rules[] = {
	{ { "no-tool-parser", SEVERITY_PROBLEM, BASIS_FACT }, VLLM | SGLANG | LLAMA_CPP, no_tool_parser },
	{ { "wrong-tool-parser", SEVERITY_PROBLEM, BASIS_FACT, "tool-parser" }, VLLM | SGLANG, wrong_tool_parser },
	{ { "unchunked-prefill", SEVERITY_PROBLEM, BASIS_FACT }, VLLM, unchunked_prefill },
	{ { "cache-needs-flash-attention", SEVERITY_PROBLEM, BASIS_FACT }, LLAMA_CPP, cache_needs_flash },
	{ { "refused-option", SEVERITY_PROBLEM, BASIS_FACT }, LLAMA_CPP, refused_option },
	{ { "ignore-eos", SEVERITY_PROBLEM, BASIS_FACT }, LLAMA_CPP, ignore_eos },
	{ { "ignored-sampling", SEVERITY_PROBLEM, BASIS_FACT, "presence-penalty" }, VLLM, rule_ignored_sampling },
	{ { "ignored-variable", SEVERITY_PROBLEM, BASIS_FACT, "cuda-graphs" }, VLLM, rule_ignored_variable },
	{ { "ignored-variable", SEVERITY_PROBLEM, BASIS_FACT, "attention" }, VLLM, rule_ignored_backend },
	{ { "ignored-false", SEVERITY_PROBLEM, BASIS_FACT }, VLLM, rule_ignored_false },
	{ { "ignored-json", SEVERITY_PROBLEM, BASIS_FACT }, VLLM, rule_ignored_json },
	{ { "ignored-thinking-switch", SEVERITY_PROBLEM, BASIS_FACT, "thinking" }, VLLM | SGLANG | LLAMA_CPP, rule_ignored_thinking_switch },
	{ { "ignored-spec-none", SEVERITY_PROBLEM, BASIS_FACT, "spec" }, LLAMA_CPP, rule_ignored_spec_none },

	{ { "unchunked-prefill", SEVERITY_WARNING, BASIS_FACT }, VLLM, maybe_unchunked_prefill, "unchunked-prefill" },
	{ { "ignored-sampling", SEVERITY_WARNING, BASIS_FACT, "presence-penalty" }, VLLM, rule_maybe_ignored_sampling },
	{ { "no-reasoning-parser", SEVERITY_WARNING, BASIS_FACT, "reasoning-parser" }, VLLM | SGLANG | LLAMA_CPP, no_reasoning_parser },
	{ { "thinking-hides-calls", SEVERITY_WARNING, BASIS_FACT, "thinking" }, VLLM, thinking_hides_calls },
	{ { "reasoning-content-dropped", SEVERITY_WARNING, BASIS_FACT }, VLLM, reasoning_dropped },
	{ { "spec-with-prefix-cache", SEVERITY_WARNING, BASIS_REPORTED, "prefix-cache spec",
	    "https://github.com/vllm-project/vllm/issues/50188" }, VLLM, mtp_with_prefix_cache },
	{ { "spec-with-prefix-cache", SEVERITY_WARNING, BASIS_SUSPECTED, "prefix-cache spec" }, VLLM, spec_with_prefix_cache, "spec-with-prefix-cache" },
	{ { "patches", SEVERITY_WARNING, BASIS_SUSPECTED, "patches" }, ANY, patches },
	{ { "draft-memory", SEVERITY_WARNING, BASIS_SUSPECTED, "memory spec" }, VLLM | SGLANG, draft_memory },
	{ { "coarse-kv-cache", SEVERITY_WARNING, BASIS_SUSPECTED, "kv-cache" }, ANY, coarse_cache },
	{ { "low-temperature", SEVERITY_WARNING, BASIS_SUSPECTED, "temperature" }, ANY, low_temperature },
	{ { "penalties", SEVERITY_WARNING, BASIS_SUSPECTED, "repetition-penalty presence-penalty" }, ANY, penalties },
	{ { "output-cap", SEVERITY_WARNING, BASIS_FACT }, VLLM | LLAMA_CPP, output_cap },
	{ { "short-context", SEVERITY_WARNING, BASIS_SUSPECTED }, ANY, short_context },
	{ { "truncation-allowed", SEVERITY_WARNING, BASIS_FACT }, SGLANG | LLAMA_CPP, truncation },

	{ { "ignored-sampling", SEVERITY_NOTE, BASIS_FACT }, VLLM, rule_ignored_neutral_sampling, "ignored-sampling" },
	{ { "thinking", SEVERITY_NOTE, BASIS_SUSPECTED, "thinking" }, ANY, thinking, "thinking-hides-calls" },
	{ { "speculation", SEVERITY_NOTE, BASIS_SUSPECTED, "spec" }, ANY, speculation, "spec-with-prefix-cache" },
	{ { "float16", SEVERITY_NOTE, BASIS_SUSPECTED, "dtype" }, VLLM | SGLANG, float16 },
	{ { "quantised-kv-cache", SEVERITY_NOTE, BASIS_SUSPECTED, "kv-cache" }, ANY, quantised_cache },
	{ { "custom-template", SEVERITY_NOTE, BASIS_SUSPECTED, "template" }, ANY, custom_template },
	{ { "checkpoint-memory", SEVERITY_NOTE, BASIS_SUSPECTED, "ctx-checkpoints" }, LLAMA_CPP, checkpoint_memory },
	{ { "small-prefill-batch", SEVERITY_NOTE, BASIS_SUSPECTED }, VLLM | SGLANG, small_prefill_batch },
	{ { "default-context", SEVERITY_NOTE, BASIS_FACT }, OLLAMA, default_context },
	{ { "partly-read", SEVERITY_NOTE, BASIS_FACT }, ANY, partly_read },
};
/* clang-format on */

static bool was_said(const struct doctor_findings *findings, const char *rule)
{
	for (size_t i = 0; i < findings->count; i++)
		if (text_equal(findings->items[i].rule.name, rule))
			return true;
	return false;
}

void launch_check(const struct flag_context *at, const char *unread_variables,
                  struct doctor_findings *findings)
{
	struct launch_facts facts;

	launch_facts_init(&facts, at, unread_variables, findings);
	for (const struct launch_rule *row = rules; row < rules + ARRAY_LEN(rules); row++) {
		bool applies =
			row->servers & 1U << facts.server && !was_said(findings, row->yields_to);
		char *message = applies ? row->check(&facts) : NULL;

		if (message)
			doctor_findings_add(findings, &row->rule, "%s", message);
		free(message);
	}
	launch_facts_release(&facts);
}
