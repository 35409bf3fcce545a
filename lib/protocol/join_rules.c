#include "protocol/join_rules.h"

#include "base/text.h"
#include "protocol/message.h"

/* The client's prompt was the first one, and its turn is all that was generated. */
struct usage usage_with(struct usage earlier, const struct reply *reply)
{
	struct usage total = earlier.prompt ? earlier : reply->usage;

	total.completion = earlier.completion + reply_output_tokens(reply);
	total.reasoning = earlier.reasoning + reply->usage.reasoning;
	return total;
}

void usage_replace(cJSON *frame, const char *path, int64_t count)
{
	if (cJSON_IsNumber(json_at(frame, path)))
		json_set_path(frame, path, cJSON_CreateNumber((double)count));
}

cJSON *call_arguments(const struct call *call)
{
	cJSON *text = json_new_string(buf_str(&call->arguments));
	cJSON *arguments = arguments_as_object(text);

	cJSON_Delete(text);
	return arguments;
}

cJSON *frame_text(const cJSON *frame, const char *path)
{
	cJSON *node = json_at(frame, path);

	return cJSON_IsString(node) ? node : NULL;
}

cJSON *frame_add(cJSON *frames, const char *type)
{
	cJSON *frame = json_push(frames, json_new_object());

	if (type)
		json_set_string(frame, "type", type);
	return frame;
}

cJSON *list_keep_first(cJSON *list, const char *type)
{
	cJSON *first = NULL;

	json_foreach_safe(member, list) {
		if (!text_equal(json_string(member, "type"), type))
			continue;
		if (first)
			json_delete(list, member);
		else
			first = member;
	}
	return first;
}

/* Some distributions' cJSON_InsertItemInArray() refuses a new item, so the rest goes round. */
void list_add_answer(cJSON *list, const char *thinking_type, cJSON *answer)
{
	json_push(list, answer);
	for (cJSON *member = json_first(list), *next; member != answer; member = next) {
		next = member->next;
		if (!text_equal(json_string(member, "type"), thinking_type))
			json_push(list, cJSON_DetachItemViaPointer(list, member));
	}
}
