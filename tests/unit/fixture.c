#include "fixture.h"

#include "input/doc.h"
#include "protocol/assembler.h"
#include "protocol/request.h"

cJSON *yaml(const char *text)
{
	struct error err;
	cJSON *node =
		text ? doc_parse_yaml(&(struct doc){ "test", &err }, text, strlen(text)) : NULL;

	if (text && !node)
		fail_msg("%s", err.message);
	return node;
}

void add_times(struct buf *out, const char *s, size_t times)
{
	while (times--)
		buf_adds(out, s);
}

void assert_holds(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("'%s' lacks '%s'", text ? text : "(null)", part);
}

void assert_text(char *text, const char *expected)
{
	assert_string_equal(text, expected);
	free(text);
}

void assert_json(cJSON *node, const char *expected)
{
	assert_non_null(node);
	assert_text(json_text(node), expected);
	cJSON_Delete(node);
}

void assemble(struct reply *reply, const char *body)
{
	struct assembler assembler = { .reply = reply };

	assembler_feed(&assembler, body, strlen(body));
	assembler_finish(&assembler);
}

void sample_reply(const struct sample *sample, struct reply *reply)
{
	cJSON *body = json_new_object(), *choices = json_set(body, "choices", json_new_array());
	cJSON *choice =
		json_push(choices, sample->choice ? yaml(sample->choice) : json_new_object());
	cJSON *message = json_set(choice, "message", json_new_object());

	json_set_string(message, "content", sample->say);
	json_set_string(message, "reasoning_content", sample->think);
	if (sample->tool)
		message_add_call(message, "c1", sample->tool, sample->arguments);
	json_set_string(choice, "finish_reason", sample->finish ? sample->finish : "stop");
	if (sample->usage)
		json_set(body, "usage", yaml(sample->usage));

	char *text = json_text(body);

	assemble(reply, text);
	free(text);
	cJSON_Delete(body);
}

const char *mode_of(const struct reply *reply, const cJSON *request)
{
	struct finding finding;

	classify(&(struct facts){ .reply = reply, .request = request }, &finding);
	return modes[finding.mode].name;
}

void assert_sample(const struct sample *sample)
{
	cJSON *request = yaml(sample->request);
	struct reply reply = { 0 };

	sample_reply(sample, &reply);

	const char *mode = mode_of(&reply, request);

	if (!text_equal(mode, sample->mode))
		fail_msg("%s, not %s: thinking '%s', answer '%s', arguments '%s'", mode,
		         sample->mode, buf_str(&reply.reasoning), buf_str(&reply.content),
		         sample->tool ? sample->arguments : "");
	reply_release(&reply);
	cJSON_Delete(request);
}
