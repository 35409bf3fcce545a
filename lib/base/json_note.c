/* Notes on a node: the only code that gives cJSON's fields a meaning of its own. */
#include "base/json.h"

enum {
	TYPE_BITS = 0xFF, /* all that cJSON compares; its own flags end at 1 << 9 */
	TAG_SHIFT = 24,
	TAG_BITS = 0xF << TAG_SHIFT,
	HAS_LINE = 1 << 28, /* in valueint, which cJSON sets but never reads */
	UNQUOTED = 1 << 29,
	VERBATIM = 1 << 30,
};

int json_line(const cJSON *node)
{
	return node && node->type & HAS_LINE ? node->valueint : 0;
}

void json_set_line(cJSON *node, int line)
{
	node->type |= HAS_LINE;
	node->valueint = line;
}

bool json_is_unquoted(const cJSON *node)
{
	return cJSON_IsString(node) && node->type & UNQUOTED;
}

void json_mark_unquoted(cJSON *string)
{
	string->type |= UNQUOTED;
}

bool json_is_verbatim(const cJSON *node)
{
	return node->type & VERBATIM;
}

void json_mark_verbatim(cJSON *object)
{
	object->type |= VERBATIM;
}

int json_tag(const cJSON *node)
{
	return node ? (node->type & TAG_BITS) >> TAG_SHIFT : 0;
}

void json_set_tag(cJSON *node, int tag)
{
	node->type = (node->type & ~TAG_BITS) | tag << TAG_SHIFT;
}

void json_retype(cJSON *node, int type)
{
	node->type = (node->type & ~TYPE_BITS) | type;
}

void json_wrap(cJSON *node, const char *key)
{
	cJSON *inner = json_new_object();

	*inner = *node;
	inner->next = inner->prev = node->child = NULL;
	inner->string = node->valuestring = NULL;
	json_retype(node, key ? cJSON_Object : cJSON_Array);
	if (key)
		json_set(node, key, inner);
	else
		json_push(node, inner);
}
