#include "flags/change.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"

void flag_add(struct flag *flag, const char *format, ...)
{
	struct buf text = { 0 };
	struct error err;
	va_list args;

	if (flag->untested)
		return;
	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);

	char *edit = edit_parse(text.data, &err);

	if (edit)
		strlist_take(&flag->edits, edit);
	else
		flag_cannot(flag, "%s", err.message);
	buf_release(&text);
}

void flag_cannot(struct flag *flag, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	if (flag->untested)
		return;
	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	flag->untested = buf_detach(&text);
	strlist_release(&flag->edits);
}

void flag_set_option(struct flag *flag, const char *option, const char *value)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, value);
	flag_add(flag, "args:%s %s", option, quoted.data);
	buf_release(&quoted);
}

void flag_not_here(struct flag *flag, const struct flag_context *ctx)
{
	if (ctx->launch->dialect->is_generic)
		flag_cannot(flag,
		            "this server's spelling of it is not known; give that with --define "
		            "'%s=args:...'",
		            flag->name);
	else
		flag_cannot(flag, "%s has no such setting", ctx->launch->dialect->title);
}

bool flag_switch(struct flag *flag, bool absent)
{
	if (flag->value && !text_is_one_of(flag->value, ON_WORDS " " OFF_WORDS))
		flag_cannot(flag, "'%s' is neither on nor off", flag->value);
	return flag->value ? text_is_one_of(flag->value, ON_WORDS) : absent;
}

bool option_is(const struct flag_context *ctx, const char *option, const char *words)
{
	char *value = option ? launch_config_get(ctx->launch, option) : NULL;
	bool is = text_is_one_of(value, words);

	free(value);
	return is;
}

double option_number(const struct flag_context *ctx, const char *option, double absent)
{
	char *value = launch_config_get(ctx->launch, option), *end = NULL;
	double number = value ? strtod(value, &end) : absent;

	if (value && end == value)
		number = absent;
	free(value);
	return number;
}

bool options_drop(struct flag *flag, const struct flag_context *ctx, const char *options)
{
	struct strlist names = { 0 }, present = { 0 };

	strlist_split(&names, options, ' ');
	for (size_t i = 0; i < names.count; i++)
		if (launch_config_doubts(ctx->launch, names.items[i]) ||
		    launch_config_has(ctx->launch, names.items[i]) || (is_unseen(ctx) && !i))
			strlist_add(&present, names.items[i]);

	char *list = strlist_join(&present, " ");
	bool any = present.count > 0;

	if (any)
		flag_add(flag, "drop-args:%s", list);
	free(list);
	strlist_release(&names);
	strlist_release(&present);
	return any;
}

void option_set(struct flag *flag, const struct flag_context *ctx, const char *option,
                const char *usual)
{
	const char *value = flag->value ? flag->value : usual;

	if (!option)
		flag_not_here(flag, ctx);
	else if (!value)
		flag_cannot(flag, "%s has no usual other value here; name one with %s=VALUE",
		            option, flag->name);
	else if (*option != '-')
		flag_add(flag, "env:%s=%s", option, value);
	else if (option_is(ctx, option, value))
		flag_holds(flag, "%s is %s already; name another with %s=VALUE", option, value,
		           flag->name);
	else
		flag_set_option(flag, option, value);
}

static void add_edit(struct flag *flag, const char *edit, const char *usual)
{
	const char *value = flag->value ? flag->value : usual;
	struct buf text = { 0 };

	buf_adds(&text, edit);
	if (!buf_replace(&text, "{value}", value ? value : "") && flag->value)
		flag_cannot(flag, "it takes no value");
	flag_add(flag, "%s", buf_str(&text));
	buf_release(&text);
}

void flag_plain_change(struct flag *flag, const struct flag_context *ctx)
{
	const char *edit = flag_text(flag, ctx, "edit"), *reset = flag_text(flag, ctx, "reset");
	const char *option = flag_text(flag, ctx, "set"), *usual = flag_text(flag, ctx, "to");

	if (flag_key(flag, ctx, "or") && option_is(ctx, option, usual))
		usual = flag_text(flag, ctx, "or");
	if (edit)
		add_edit(flag, edit, usual);
	else if (!reset)
		option_set(flag, ctx, option, usual);
	else if (flag->value || !options_drop(flag, ctx, reset))
		option_set(flag, ctx, reset, NULL);
}
