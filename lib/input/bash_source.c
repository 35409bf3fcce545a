#include "input/bash_source.h"

#include "base/text.h"

#define NAME "BASH_SOURCE"

char *bash_source_as_zero(const char *text)
{
	struct buf out = { 0 };

	for (const char *found; (found = strstr(text, NAME));) {
		const char *after = found + strlen(NAME);

		buf_add(&out, text, (size_t)(found - text));

		bool braced = text_ends(out.data, "${");
		bool expands =
			(braced || text_ends(out.data, "$")) && !is_alnum(*after) && *after != '_';
		size_t subscript = braced && *after == '[' ? strspn(after + 1, "0123456789-@*") : 0;

		if (subscript && after[subscript + 1] == ']')
			after += subscript + 2;
		else if (braced && *after == '[')
			expands = false;
		buf_adds(&out, expands ? "0" : NAME);
		text = expands ? after : found + strlen(NAME);
	}
	buf_adds(&out, text);
	return buf_detach(&out);
}
