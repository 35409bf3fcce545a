#include "sim/logprobs.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "sim/tokenizer.h"

#define EOS "<|im_end|>"
#define THINK_END "</think>"

static cJSON *add_choice(cJSON *list, const char *token, double probability)
{
	cJSON *choice = json_push(list, json_new_object());

	json_set_string(choice, "token", token);
	json_set_number(choice, "logprob", log(probability));
	return choice;
}

/* The rival token gets the rest of the probability. */
static void add_token(cJSON *list, const char *token, double probability, const char *rival)
{
	cJSON *top =
		json_set(add_choice(list, token, probability), "top_logprobs", json_new_array());

	add_choice(top, token, probability);
	if (probability < 1)
		add_choice(top, rival, 1 - probability);
}

static void add_text(cJSON *list, const char *text)
{
	for (size_t len; (len = sim_token_bytes(text, 1)); text += len) {
		char *token = xstrndup(text, len);

		add_token(list, token, 1, NULL);
		free(token);
	}
}

cJSON *sim_logprobs(const struct reply *reply, double stop_odds)
{
	cJSON *json = json_new_object(), *list = json_set(json, "content", json_new_array());
	bool stalled = reply->reasoning.len && !reply->content.len && !reply->call_count;

	add_text(list, buf_str(&reply->reasoning));
	if (reply->reasoning.len && !stalled)
		add_token(list, THINK_END, 1 - stop_odds, EOS);
	add_text(list, buf_str(&reply->content));
	for (size_t i = 0; i < reply->call_count; i++) {
		char *call = xasprintf("<tool_call>{\"name\":\"%s\",\"arguments\":%s}</tool_call>",
		                       buf_str(&reply->calls[i].name),
		                       buf_str(&reply->calls[i].arguments));

		add_text(list, call);
		free(call);
	}
	if (!text_equal(reply->finish_reason, "length"))
		add_token(list, EOS, stalled ? stop_odds : 1, THINK_END);
	return json;
}
