#include "server/dialect.h"

#include <stdlib.h>

#include "base/text.h"

#define TEMPLATE_SWITCH "chat_template_kwargs.enable_thinking=false"

const struct dialect dialects[DIALECT_COUNT] = {
	{
		.id = DIALECT_GENERIC,
		.name = "generic",
		.title = "OpenAI-compatible server",
		.port = 1234, /* LM Studio */
		.max_tokens_field = "max_tokens",
		.thinking_off = TEMPLATE_SWITCH,
	},
	{
		.id = DIALECT_VLLM,
		.name = "vllm",
		.title = "vLLM",
		.port = 8000,
		.ignored_fields = "repeat_penalty cache_prompt",
		.owner = "vllm",
		.version_path = "/version",
		.version_key = "version",
		.tokenize_path = "/tokenize",
		.tokenize_key = "prompt",
		/* Which one it reads depends on the month of the build. */
		.reasoning_in = "reasoning reasoning_content",
		.max_tokens_field = "max_tokens",
		.thinking_off = TEMPLATE_SWITCH,
		.seeds_once = true,
	},
	{
		.id = DIALECT_SGLANG,
		.name = "sglang",
		.title = "SGLang",
		.port = 30000,
		.ignored_fields = "repeat_penalty cache_prompt",
		.owner = "sglang",
		.version_path = "/server_info",
		.version_key = "version",
		.tokenize_path = "/tokenize",
		.tokenize_key = "prompt",
		.reasoning_in = "reasoning_content",
		.max_tokens_field = "max_tokens",
		.thinking_off = TEMPLATE_SWITCH,
		.seeds_once = true,
	},
	{
		.id = DIALECT_LLAMA_CPP,
		.name = "llama.cpp",
		.title = "llama.cpp",
		.port = 8080,
		.ignored_fields = "repetition_penalty cache_salt",
		.owner = "llamacpp",
		.version_path = "/props",
		.version_key = "build_info",
		.tokenize_path = "/tokenize",
		.tokenize_key = "content",
		.reasoning_in = "reasoning_content",
		.max_tokens_field = "max_tokens",
		.thinking_off = TEMPLATE_SWITCH,
	},
	{
		.id = DIALECT_OLLAMA,
		.name = "ollama",
		.title = "Ollama",
		.port = 11434,
		.ignored_fields =
			"top_k min_p repetition_penalty repeat_penalty chat_template_kwargs "
			"max_completion_tokens ignore_eos tool_choice cache_prompt cache_salt",
		.version_path = "/api/version",
		.version_key = "version",
		.reasoning_in = "reasoning",
		.max_tokens_field = "max_tokens",
		.thinking_off = "reasoning_effort=none",
	},
	{
		.id = DIALECT_OPENAI,
		.name = "openai",
		.title = "OpenAI",
		.reasoning_in = "",
		.max_tokens_field = "max_completion_tokens",
		.thinking_off = "reasoning_effort=none",
	},
};

const struct dialect *dialect_named(const char *name)
{
	for (size_t i = 0; i < DIALECT_COUNT; i++)
		if (text_equal_nocase(name, dialects[i].name) ||
		    text_equal_nocase(name, dialects[i].owner))
			return &dialects[i];
	return NULL;
}

void dialect_place_reasoning(const struct dialect *dialect, cJSON *message)
{
	static const char *const fields[] = { "reasoning", "reasoning_content" };

	if (!dialect->reasoning_in)
		return;

	char *text = xstrdup(json_string_or(message, fields[0], json_string(message, fields[1])));

	for (size_t i = 0; text && i < ARRAY_LEN(fields); i++) {
		if (text_is_one_of(fields[i], dialect->reasoning_in))
			json_set_string(message, fields[i], text);
		else
			json_remove(message, fields[i]);
	}
	free(text);
}
