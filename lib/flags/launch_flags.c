/* The built-in flags that change a server's settings. Each knows every server's spelling. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "flags/options.h"
#include "flags/release.h"

static bool is_quantised(const char *type)
{
	return type_bits(type) < 16;
}

static void kv_cache_of_llama_cpp(struct flag *flag, const struct flag_context *at)
{
	static const char *const options[] = { "--cache-type-k", "--cache-type-v" };

	for (size_t i = 0; i < ARRAY_LEN(options); i++) {
		char *now = launch_config_get(at->launch, options[i]);
		bool differs = flag->value ? !text_equal(now ? now : "f16", flag->value)
		                           : is_quantised(now);

		if (!option_is_hidden(flag, at, options[i]) && (differs || is_unseen(at)))
			flag_set_option(flag, options[i], flag->value ? flag->value : "f16");
		free(now);
	}
	if (!flag->edits.count)
		flag_holds(
			flag,
			flag->value
				? "the cache has that type already"
				: "the cache is not quantised; against garbage, try kv-cache=bf16");
}

void flag_kv_cache(struct flag *flag, const struct flag_context *at)
{
	bool ollama = server_of(at) == DIALECT_OLLAMA;
	char *set = ollama ? launch_config_env(at->launch, "OLLAMA_KV_CACHE_TYPE")
	                   : launch_config_get(at->launch, "--kv-cache-dtype");
	const char *now = json_string_or(at->live, "kv_cache", set);
	bool lossy = is_quantised(now) || (is_unseen(at) && !now) ||
	             launch_config_hides(at->launch, "--kv-cache-dtype");

	if (text_equal(flag->value, "bf16") && server_of(at) == DIALECT_VLLM)
		xreplace(&flag->value, "bfloat16");
	if (text_equal(flag->value, "fp8") && server_of(at) == DIALECT_SGLANG)
		xreplace(&flag->value, "fp8_e4m3");
	if (server_of(at) == DIALECT_LLAMA_CPP)
		kv_cache_of_llama_cpp(flag, at);
	else if (!flag->value && !lossy && server_of(at) != DIALECT_GENERIC)
		flag_cannot(flag,
		            "the cache is not set to be quantised; name a type with kv-cache=TYPE");
	else if (ollama)
		flag_add(flag, "env:OLLAMA_KV_CACHE_TYPE=%s", flag->value ? flag->value : "f16");
	else /* A checkpoint may make "auto" mean fp8. */
		option_set(flag, at, OPTIONS("--kv-cache-dtype", "--kv-cache-dtype", NULL),
		           is_quantised(set) || !json_string(at->live, "kv_cache") || is_unseen(at)
		                   ? "auto"
		           : server_of(at) == DIALECT_VLLM &&
		                           option_is(at, "--dtype", "half float16")
		                   ? "float16"
		                   : "bfloat16");
	free(set);
}

static void chunked_prefill_of_vllm(struct flag *flag, const struct flag_context *at)
{
	char *model = launch_config_model(at->launch);
	bool hybrid = text_mentions(model, "qwen3.5|qwen3.6|qwen3_5|qwen3-next|qwen36|qwen35");

	free(model);
	if (launch_config_has(at->launch, "--no-enable-chunked-prefill"))
		flag_holds(flag, "it is off already");
	if (hybrid && vllm_caches_hybrid(at) && !vllm_since(at, VLLM_CACHES_HYBRIDS_UNCHUNKED))
		flag_cannot(flag, "with prefix caching on this model, vLLM will not start under "
		                  "--no-enable-chunked-prefill; chunked-prefill=32768 makes the "
		                  "chunks larger instead");
	flag_add(flag, "args:--no-enable-chunked-prefill");
	/* Unchunked, a batch smaller than the context is refused. */
	options_drop(flag, at, "--max-num-batched-tokens");
}

void flag_chunked_prefill(struct flag *flag, const struct flag_context *at)
{
	char *batch = launch_config_get(at->launch, "--batch-size");

	if (server_of(at) == DIALECT_VLLM && !flag->value)
		chunked_prefill_of_vllm(flag, at);
	else
		option_set(flag, at,
		           OPTIONS("--max-num-batched-tokens", "--chunked-prefill-size",
		                   "--ubatch-size"),
		           server_of(at) == DIALECT_SGLANG ? "-1"
		           : batch                         ? batch
		                                           : "2048");
	/* llama.cpp holds the physical batch down to the logical one. */
	if (server_of(at) == DIALECT_LLAMA_CPP && flag->value &&
	    strtod(flag->value, NULL) > option_number(at, "--batch-size", 2048))
		flag_set_option(flag, "--batch-size", flag->value);
	free(batch);
}

/* SGLang 1.0 refuses the old switch. */
static const char *graphs_off_in_sglang(const struct flag_context *at)
{
	return sglang_has_one_graph_switch(at) ||
	                       launch_config_has(at->launch, "--disable-cuda-graph")
	               ? "--disable-cuda-graph"
	               : "--disable-decode-cuda-graph --disable-prefill-cuda-graph";
}

void flag_cuda_graphs(struct flag *flag, const struct flag_context *at)
{
	const char *off = OPTIONS("--enforce-eager", graphs_off_in_sglang(at), NULL)[server_of(at)];
	char *first = off ? xstrndup(off, strcspn(off, " ")) : NULL;
	const char *last = off && strchr(off, ' ') ? strchr(off, ' ') + 1 : off;
	char *variable = launch_config_env(at->launch, "GGML_CUDA_DISABLE_GRAPHS");
	bool wanted = flag_switch(flag, false);

	if (variable && !off && !wanted)
		flag_holds(flag,
		           "GGML_CUDA_DISABLE_GRAPHS, of any value, has turned them off already");
	else if (server_of(at) == DIALECT_LLAMA_CPP || server_of(at) == DIALECT_OLLAMA)
		flag_add(flag, wanted ? "unset-env:GGML_CUDA_DISABLE_GRAPHS"
		                      : "env:GGML_CUDA_DISABLE_GRAPHS=1");
	else if (!off)
		flag_not_here(flag, at);
	else if (wanted)
		flag_add(flag, "drop-args:%s", off);
	else if (launch_config_has(at->launch, first) && launch_config_has(at->launch, last))
		flag_holds(flag, "%s has turned them off already", off);
	else
		flag_add(flag, "args:%s", off);
	if (off && !flag->untested && launch_config_hides(at->launch, first))
		flag->doubt = xasprintf("the launch may add %s by itself", first);
	free(first);
	free(variable);
}

static void attention_of_vllm(struct flag *flag, const struct flag_context *at)
{
	cJSON *config = launch_config_get_json(at->launch, "--attention-config");
	char *given = launch_config_get(at->launch, "--attention-backend");
	char *variable = !given && vllm_before(at, VLLM_IGNORES_BACKEND_VARIABLE)
	                         ? launch_config_env(at->launch, "VLLM_ATTENTION_BACKEND")
	                         : NULL;
	const char *configured = json_string(config, "backend");
	const char *other = text_mentions(configured ? configured
	                                  : given    ? given
	                                             : variable,
	                                  "triton")
	                            ? "FLASH_ATTN"
	                            : "TRITON_ATTN";

	/* vLLM refuses both options at once, and a build that reads the variable may lack them. */
	if (configured)
		flag_set_option(flag, "--attention-config.backend",
		                flag->value ? flag->value : other);
	else if (variable)
		flag_add(flag, "env:VLLM_ATTENTION_BACKEND=%s", flag->value ? flag->value : other);
	else
		option_set(flag, at, OPTIONS("--attention-backend", NULL, NULL), other);
	free(variable);
	free(given);
	cJSON_Delete(config);
}

void flag_attention(struct flag *flag, const struct flag_context *at)
{
	const char *const *options = OPTIONS(NULL, "--attention-backend", "--flash-attn");
	bool ollama = server_of(at) == DIALECT_OLLAMA;
	char *cache = ollama ? launch_config_env(at->launch, "OLLAMA_KV_CACHE_TYPE")
	                     : launch_config_get(at->launch, "--cache-type-v");

	if (!flag->value && is_quantised(cache))
		flag_cannot(flag,
		            "a quantised V cache needs flash attention; bisect kv-cache first");
	else if (ollama)
		flag_add(flag, "env:OLLAMA_FLASH_ATTENTION=%d", flag_switch(flag, false));
	else if (server_of(at) == DIALECT_VLLM)
		attention_of_vllm(flag, at);
	else if (server_of(at) == DIALECT_LLAMA_CPP)
		option_set(flag, at, options, "off");
	else
		option_set(flag, at, options,
		           option_is(at, "--attention-backend", "triton") ? "flashinfer"
		                                                          : "triton");
	free(cache);
}

void flag_dtype(struct flag *flag, const struct flag_context *at)
{
	option_set(flag, at, OPTIONS("--dtype", "--dtype", NULL), "bfloat16");
}

void flag_tool_parser(struct flag *flag, const struct flag_context *at)
{
	bool coder = option_is(at, "--tool-call-parser", "qwen3_coder"),
	     xml = option_is(at, "--tool-call-parser", "qwen3_xml");
	bool vllm = server_of(at) == DIALECT_VLLM;

	if (vllm && (coder || xml) && !flag->value && vllm_since(at, VLLM_HAS_ONE_QWEN_PARSER))
		flag_cannot(flag, "in this vLLM, qwen3_coder and qwen3_xml are one parser; name "
		                  "another with tool-parser=NAME");
	option_set(flag, at, OPTIONS("--tool-call-parser", "--tool-call-parser", NULL),
	           !coder ? "qwen3_coder"
	           : vllm ? "qwen3_xml"
	                  : NULL);
	if (vllm && !launch_config_has(at->launch, "--enable-auto-tool-choice"))
		flag_add(flag, "args:--enable-auto-tool-choice");
	if (!at->offers_tools)
		flag->doubt = xstrdup("the scenario offers no tools");
}

void flag_reasoning_parser(struct flag *flag, const struct flag_context *at)
{
	bool off = !flag->value || text_is_one_of(flag->value, "off none");

	if (server_of(at) == DIALECT_LLAMA_CPP)
		flag_add(flag, "request:reasoning_format=%s",
		         !off                                                          ? flag->value
		         : !flag->value && option_is(at, "--reasoning-format", "none") ? "deepseek"
		                                                                       : "none");
	else if (server_of(at) != DIALECT_VLLM && server_of(at) != DIALECT_SGLANG)
		flag_not_here(flag, at);
	else if (off && options_drop(flag, at, "--reasoning-parser"))
		flag->note = xstrdup(
			"Without the parser, clients get the thinking as part of the answer.");
	else if (off && flag->value)
		flag_holds(flag, "there is none already");
	else
		option_set(flag, at, OPTIONS("--reasoning-parser", "--reasoning-parser", NULL),
		           "qwen3");
}

void flag_template(struct flag *flag, const struct flag_context *at)
{
	if (server_of(at) == DIALECT_LLAMA_CPP &&
	    launch_config_has(at->launch, "--chat-template")) {
		options_drop(flag, at, "--chat-template");
		if (!flag->value)
			return;
	}
	option_reset(flag, at,
	             OPTIONS("--chat-template", "--chat-template", "--chat-template-file"));
}

void flag_ctx_checkpoints(struct flag *flag, const struct flag_context *at)
{
	const char *const *options =
		OPTIONS("--mamba-cache-mode", "--mamba-radix-cache-strategy", "--ctx-checkpoints");

	if (server_of(at) == DIALECT_LLAMA_CPP)
		option_set(flag, at, options, "0");
	else
		option_reset(flag, at, options);
}

void flag_memory(struct flag *flag, const struct flag_context *at)
{
	const char *const *options =
		OPTIONS("--gpu-memory-utilization", "--mem-fraction-static", "--cache-ram");
	const char *option = options[server_of(at)];
	double share = option ? option_number(at, option,
	                                      json_number(at->live, "mem_fraction_static", 0.9))
	                      : 0;
	char *lower = xasprintf("%.2f", share - 0.05);

	if (server_of(at) == DIALECT_OLLAMA)
		flag_add(flag, "env:OLLAMA_GPU_OVERHEAD=%s",
		         flag->value ? flag->value : "2147483648");
	else if (server_of(at) == DIALECT_LLAMA_CPP)
		option_set(flag, at, options, "0");
	else if (option && !flag->value && share <= 0.8)
		flag_cannot(flag, "%s is %g, which leaves room already; name a share with memory=N",
		            option, share);
	else
		option_set(flag, at, options, lower);
	free(lower);
}

void flag_moe_backend(struct flag *flag, const struct flag_context *at)
{
	option_reset(flag, at, OPTIONS("--moe-backend", "--moe-runner-backend", NULL));
}

static bool overlays_code(const cJSON *volume)
{
	return text_equal(json_string(volume, "type"), "bind") &&
	       path_is_server_code(json_string_or(volume, "target", ""));
}

void flag_patches(struct flag *flag, const struct flag_context *at)
{
	json_foreach(volume, at->launch->volumes)
		if (overlays_code(volume) &&
		    (!flag->value || text_mentions(json_string(volume, "source"), flag->value)))
			flag_add(flag, "drop-volume:%s", json_string(volume, "target"));
	if (!flag->edits.count)
		flag_cannot(flag, at->launch->kind == CONFIG_COMPOSE
		                          ? "no bind mount overlays the server's code"
		                          : "only --compose has mounts to drop");
}

void flag_image(struct flag *flag, const struct flag_context *at)
{
	(void)at;
	flag_add(flag, "image:%s", flag->value);
}
