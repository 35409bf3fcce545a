#include "protocol/reply.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/error_frame.h"
#include "protocol/protocol.h"

enum { TYPICAL_BYTES_PER_TOKEN = 4 };

static const char *const ending_names[] = {
	[ENDING_COMPLETE] = "complete",       [ENDING_BROKEN] = "broken",
	[ENDING_UNREACHABLE] = "unreachable", [ENDING_TIMEOUT] = "timeout",
	[ENDING_CUT_SHORT] = "cut-short",     [ENDING_TOO_LARGE] = "too-large",
};

const char *ending_name(enum ending ending)
{
	return ending_names[ending];
}

enum ending ending_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(ending_names); i++)
		if (text_equal(name, ending_names[i]))
			return (enum ending)i;
	return ENDING_COMPLETE;
}

/* The ten bits of the surrogate at s, if it is of the kind that `half` (A0 or B0) starts. */
static int surrogate_bits(const char *s, int half)
{
	const unsigned char *p = (const unsigned char *)s;

	if (p[0] != 0xED || (p[1] & 0xF0) != half || !p[2])
		return -1;
	return (p[1] & 0x0F) << 6 | (p[2] & 0x3F);
}

void reply_append(struct reply *reply, struct buf *field, const char *text)
{
	if (!text || !*text)
		return;
	reply->text_bytes += strlen(text);

	/* Some servers cut an emoji between its two UTF-16 halves. */
	int low = surrogate_bits(text, 0xB0);
	int high = low >= 0 && field->len >= 3 ? surrogate_bits(field->data + field->len - 3, 0xA0)
	                                       : -1;

	if (high >= 0) {
		buf_truncate(field, field->len - 3);
		utf8_add(field, (uint32_t)(0x10000 + (high << 10 | low)));
		text += 3;
	}
	buf_adds(field, text);
}

void reply_append_json(struct reply *reply, struct buf *field, const cJSON *text_or_value)
{
	char *text = json_present(text_or_value) && !cJSON_IsString(text_or_value)
	                     ? json_text(text_or_value)
	                     : NULL;

	reply_append(reply, field, text ? text : cJSON_GetStringValue(text_or_value));
	free(text);
}

void reply_append_reasoning(struct reply *reply, const char *field, const char *text)
{
	if (text && *text)
		reply->reasoning_field = field;
	reply_append(reply, &reply->reasoning, text);
}

void reply_set_word(char **word, const char *text)
{
	if (text && *text)
		xreplace(word, text);
}

struct call *reply_add_call(struct reply *reply, int64_t index, const char *id, const char *name)
{
	if (reply->call_count == REPLY_MAX_CALLS)
		return NULL;

	struct call *call = PUSH(reply->calls, reply->call_count);

	call->index = index;
	reply_set_word(&call->id, id);
	reply_append(reply, &call->name, name);
	return call;
}

int64_t usage_count(const cJSON *object, const char *key)
{
	int64_t count = json_integer(object, key, 0);

	return count > 0 && count <= INT32_MAX ? count : 0;
}

enum finish finish_among(const char *reason, const char *const reasons[FINISH_OTHER])
{
	enum finish finish = FINISH_STOP;

	while (finish < FINISH_OTHER && !text_is_one_of(reason, reasons[finish]))
		finish++;
	return finish;
}

void reply_absorb(struct reply *reply, const cJSON *frame)
{
	size_t before = reply->text_bytes;

	if (!reply->protocol)
		reply->protocol = protocol_of_frame(frame);
	error_frame_absorb(reply, error_frame_find(frame));
	reply_protocol(reply)->absorb(reply, frame);
	reply->pieces += reply->text_bytes > before;
}

const struct protocol *reply_protocol(const struct reply *reply)
{
	return reply->protocol ? reply->protocol : protocol_default();
}

enum finish reply_finish(const struct reply *reply)
{
	return reply->finish_reason ? reply_protocol(reply)->finish(reply->finish_reason)
	                            : FINISH_MISSING;
}

struct reply reply_choice(const struct reply *reply, size_t number)
{
	static const struct reply absent;
	struct reply view = *reply;

	if (!number)
		return view;

	const struct reply *own =
		number <= reply->other_count ? &reply->others[number - 1] : &absent;

	view.has_choice = own->has_choice;
	view.reasoning = own->reasoning;
	view.content = own->content;
	view.reasoning_field = own->reasoning_field;
	view.calls = own->calls;
	view.call_count = own->call_count;
	view.finish_reason = own->finish_reason;
	view.stop_string = own->stop_string;
	view.two_ids_at_one_index = own->two_ids_at_one_index;
	view.null_logprob = own->null_logprob;
	view.closed_thinking = own->closed_thinking;
	view.index = own->has_choice ? own->index : (int64_t)number;
	return view;
}

bool reply_is_finished(const struct reply *reply, int64_t choices)
{
	for (size_t i = 0; i < reply->other_count; i++)
		if (!reply->others[i].finish_reason)
			return false;
	return reply->finish_reason && (int64_t)reply->other_count + 1 >= choices;
}

int64_t reply_output_tokens(const struct reply *reply)
{
	if (reply->usage.completion)
		return reply->usage.completion;
	return (int64_t)MAX(reply->pieces, reply->text_bytes / TYPICAL_BYTES_PER_TOKEN);
}

void reply_release(struct reply *reply)
{
	for (size_t i = 0; i < reply->call_count; i++) {
		free(reply->calls[i].id);
		free(reply->calls[i].item_id);
		buf_release(&reply->calls[i].name);
		buf_release(&reply->calls[i].arguments);
	}
	free(reply->calls);
	for (size_t i = 0; i < reply->other_count; i++)
		reply_release(&reply->others[i]);
	free(reply->others);
	buf_release(&reply->reasoning);
	cJSON_Delete(reply->reasoning_item);
	buf_release(&reply->content);
	free(reply->ending_detail);
	free(reply->unreadable);
	free(reply->finish_reason);
	free(reply->stop_string);
	free(reply->error);
	free(reply->error_type);
	*reply = (struct reply){ 0 };
}
