#include "launch/remark.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/buf.h"

void remark(struct remarks *list, const struct rule *rule, const char *format, ...)
{
	struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&message, format, args);
	va_end(args);
	list->items = xrealloc(list->items, (list->count + 1) * sizeof(*list->items));
	list->items[list->count++] = (struct remark){ *rule, buf_detach(&message) };
}

void remarks_release(struct remarks *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].message);
	free(list->items);
	*list = (struct remarks){ 0 };
}
