/* What an engine says of a container. Whatever that is, its `run` is one command of plain words. */
#include "fuzz.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/container_copy.h"
#include "config/docker_run.h"
#include "config/service_drift.h"
#include "input/bash_source.h"
#include "input/script.h"

#define IMAGE "vllm/vllm-openai"

static void check_text(const char *text)
{
	struct script script = script_read(text);
	struct strlist words = { 0 };
	struct run_option option = { 0 };

	REQUIRE(!script.unclosed);
	for (size_t i = 0; i + 1 < script.count; i++)
		REQUIRE(script.tokens[i].kind == TOKEN_WORD && !script.tokens[i].expands);
	script_words(text, &words);
	while (docker_run_next(&words, 0, &option))
		;
	REQUIRE(option.start < words.count && text_equal(words.items[option.start], IMAGE));
	strlist_release(&words);
	script_release(&script);
}

void fuzz_container(const struct buf *input)
{
	cJSON *all = json_parse(buf_str(input), input->len, JSON_LENIENT, NULL);
	const cJSON *container = json_get(all, "container"), *image = json_get(all, "image");
	struct container_copy copy = container_copy_read(container, image, IMAGE);

	if (!copy.unknown)
		check_text(copy.text);
	free(service_drift(json_get(all, "compose"), "llm", container, image));
	free(bash_source_as_zero(buf_str(input)));
	container_copy_release(&copy);
	cJSON_Delete(all);
}
