#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/buf.h"

__attribute__((format(printf, 3, 0))) static void
compose(struct error *err, const char *before, const char *format, va_list args, const char *after)
{
	struct buf text = { 0 };

	buf_adds(&text, before);
	buf_vaddf(&text, format, args);
	buf_adds(&text, after);
	snprintf(err->message, sizeof(err->message), "%s", text.data);
	buf_release(&text);
}

int error_input(struct error *err, const char *format, ...)
{
	va_list args;

	err->kind = ERROR_INPUT;
	va_start(args, format);
	compose(err, "", format, args, "");
	va_end(args);
	return -1;
}

int error_setup(struct error *err, const char *format, ...)
{
	va_list args;

	err->kind = ERROR_SETUP;
	va_start(args, format);
	compose(err, "", format, args, "");
	va_end(args);
	return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(err, "", format, args, err->message);
	va_end(args);
	return -1;
}

int error_append(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(err, err->message, format, args, "");
	va_end(args);
	return -1;
}
