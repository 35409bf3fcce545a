#include "flags/flag.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "flags/change.h"
#include "flags/defaults.h"
#include "flags/release.h"
#include "input/quantity.h"
#include "server/live.h"

enum { FLAG_NAME_MAX = 24 };

static bool is_default(const struct flag_context *ctx, const struct dialect *dialect,
                       const cJSON *value, const char *field)
{
	return cJSON_IsNumber(value)
	               ? live_default(ctx->live, dialect, field, NAN) == value->valuedouble
	               : json_equal(json_get(ctx->live, field), value);
}

/* Says why a change to the request would do nothing, or returns false. */
static bool leaves_request_alone(struct flag *flag, const struct flag_context *ctx, struct buf *why)
{
	const struct protocol *now = protocol_of_request(ctx->request);
	const struct dialect *dialect =
		dialect_on(ctx->launch->dialect, edits_api(&flag->edits, now));
	cJSON *patch = json_new_object(), *patched = json_copy(ctx->request);
	struct buf system = { 0 };
	bool changes = dialect->api != now;

	edits_for_request(&flag->edits, patch, &system);
	request_patch(patched, patch);
	if (!patch->child && !system.len && !changes) {
		flag->holds_already = true;
		buf_addf(why, "the requests go over %s already", now->title);
	}
	for (size_t i = 0; i < ctx->launch->overruled.count && !why->len; i++)
		if (json_at(patch, ctx->launch->overruled.items[i]))
			buf_addf(why, "a filter of the router overrules '%s'; take it out of there",
			         ctx->launch->overruled.items[i]);
	json_foreach(field, why->len ? NULL : patch) {
		const cJSON *before = request_field(ctx->request, field->string),
			    *after = request_field(patched, field->string);

		buf_truncate(why, 0);
		flag->holds_already = !dialect_ignores(dialect, field->string);
		if (!flag->holds_already)
			buf_addf(why, "%s ignores '%s' in a request", dialect_route_title(dialect),
			         field->string);
		else if ((!before && !after) || json_equal(before, after))
			buf_addf(why, "the request has that '%s' already", field->string);
		else if (!before && is_default(ctx, dialect, after, field->string))
			buf_addf(why, "that '%s' is the server's default already", field->string);
		else
			changes = true;
		if (!flag->doubt)
			flag->doubt = xstrdup(release_doubts_field(ctx, field->string));
	}
	changes |= system.len > 0;
	buf_release(&system);
	cJSON_Delete(patch);
	cJSON_Delete(patched);
	return !changes;
}

/* The same for a change to the launch. */
static bool leaves_launch_alone(struct flag *flag, const struct flag_context *ctx, struct buf *why)
{
	struct strlist diff = { 0 };
	struct launch_config changed;
	struct error err;

	launch_config_copy(&changed, ctx->launch);

	bool failed = edits_apply(&flag->edits, &changed, &err) < 0;

	launch_config_diff(ctx->launch, &changed, &diff);

	/* If the command cannot be seen, the user may still remove a part of it by hand. */
	bool same = failed || (!diff.count && ctx->launch->kind != CONFIG_UNSEEN);

	buf_truncate(why, 0);
	flag->holds_already = !failed;
	buf_adds(why, failed ? err.message : "the server is started that way already");
	strlist_release(&diff);
	launch_config_release(&changed);
	return same;
}

/* What the request's route cannot carry may still be given to the server as its default. */
static void move_to_launch(struct flag *flag, const struct flag_context *ctx)
{
	struct lasting_change change = { 0 };
	cJSON *patch = json_new_object();
	struct buf system = { 0 };
	bool is_lost = false;

	edits_for_request(&flag->edits, patch, &system);
	json_foreach(field, patch)
		is_lost |= dialect_ignores(flag_route(ctx), field->string) &&
		           !dialect_ignores(ctx->launch->dialect, field->string);
	if (is_lost)
		lasting_change_of(&change, &flag->edits, ctx, false, true);
	if (is_lost && !change.client_edits.count) {
		strlist_release(&flag->edits);
		strlist_extend(&flag->edits, &change.launch_edits);
		xreplace(&flag->note, NULL);
	}
	lasting_change_release(&change);
	buf_release(&system);
	cJSON_Delete(patch);
}

void flag_resolve(struct flag *flag, const struct flag_context *ctx)
{
	struct buf why = { 0 };

	if (!flag->edits.count && !flag->untested && flag_info(flag->name))
		flag_work_out(flag, ctx);
	if (flag->untested)
		return;
	move_to_launch(flag, ctx);
	if (edits_need_restart(&flag->edits) ? leaves_launch_alone(flag, ctx, &why)
	                                     : leaves_request_alone(flag, ctx, &why))
		flag_cannot(flag, "%s", buf_str(&why));
	buf_release(&why);
}

void flag_release(struct flag *flag)
{
	free(flag->name);
	free(flag->value);
	strlist_release(&flag->edits);
	free(flag->untested);
	free(flag->doubt);
	free(flag->note);
}

struct flag *flag_find(const struct flag_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(list->flags[i].name, name))
			return &list->flags[i];
	return NULL;
}

void flag_list_add(struct flag_list *list, const char *name, const struct strlist *edits)
{
	if (flag_find(list, name))
		return;

	struct flag *flag = PUSH(list->flags, list->count);

	flag->name = xstrdup(name);
	if (edits)
		strlist_extend(&flag->edits, edits);
}

const char *flag_usual_text(const struct flag_list *flags, const char *name, const char *key)
{
	const struct flag *flag = flag_find(flags, name);
	const struct flag_info *info = flag_info(name);

	return info && !(flag && flag->value) ? json_string(info->entry, key) : NULL;
}

char *flags_in_words(const struct flag_list *flags, const struct strlist *names)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		const struct flag *flag = flag_find(flags, name);

		buf_separate(&text, " and ");
		if (flag && flag->value)
			buf_addf(&text, "set %s to %.60s", name, flag->value);
		else
			buf_addf(&text, flag_info(name) ? "%s" : "use your change '%s'",
			         text_or(flag_usual_text(flags, name, "plain"), name));
	}
	return buf_detach(&text);
}

void flags_add_edits(const struct flag_list *list, const struct strlist *names,
                     struct strlist *edits)
{
	for (size_t i = 0; i < list->count; i++)
		if (strlist_has(names, list->flags[i].name))
			strlist_extend(edits, &list->flags[i].edits);
}

void flag_list_release(struct flag_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		flag_release(&list->flags[i]);
	free(list->flags);
	*list = (struct flag_list){ 0 };
}

/* The name that starts the text, in lower case and with hyphens. To be freed. */
static char *read_name(const char *text)
{
	size_t len = strcspn(text, "=,");

	text_trim(&text, &len);

	char *name = xstrndup(text, len);

	for (char *p = name; *p; p++)
		*p = (char)(*p == '_' ? '-' : to_lower(*p));
	return name;
}

int flags_define(struct flag_list *list, const char *definition, struct error *err)
{
	const char *equals = strchr(definition, '=');
	char *name = read_name(definition), *edit = NULL;
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");

	if (!equals || name[len] || !is_alnum(*name) || len > FLAG_NAME_MAX ||
	    text_is_one_of(name, "current survey"))
		error_input(err, "write NAME=KIND:CHANGE with a short name of your own, such as "
		                 "'cool=request:temperature=0.6'");
	else
		edit = edit_parse(text_skip_space(equals + 1), err);
	if (edit) {
		struct flag *flag = flag_find(list, name);

		flag = flag ? flag : PUSH(list->flags, list->count);
		xreplace(&flag->name, name);
		strlist_take(&flag->edits, edit);
	}
	free(name);
	return edit ? 0 : -1;
}

static bool starts_with_flag(const char *text, const struct flag_list *defined)
{
	char *name = read_name(text);
	bool known = flag_info(name) || flag_find(defined, name);

	free(name);
	return known;
}

/* A value may hold commas: prose or JSON ends only where another flag's name follows. */
static const char *value_end(const char *value, const struct flag_list *defined)
{
	const char *end = value + strcspn(value, ",");

	while (*end && memchr(value, *value == '{' ? '{' : ' ', strlen(value)) &&
	       !starts_with_flag(end + 1, defined))
		end += 1 + strcspn(end + 1, ",");
	return end;
}

static int unknown_flag(const char *name, const struct flag_list *defined, struct error *err)
{
	struct strlist names = { 0 };
	struct buf hint = { 0 };

	for (const struct flag_info *info = flag_infos(); info->name; info++)
		strlist_add(&names, info->name);
	for (size_t i = 0; i < defined->count; i++)
		strlist_add(&names, defined->flags[i].name);
	if (!text_suggest(&hint, name, &names))
		buf_adds(&hint, "; see 'qwendiag list flags', or make your own with --define");
	error_input(err, "unknown flag '%s'%s", name, hint.data);
	strlist_release(&names);
	buf_release(&hint);
	return -1;
}

/* What the flag takes, if the value is not that. This is checked before any slow restart. */
static const char *wanted_instead(const struct flag_info *info, const char *value)
{
	const char *takes = json_string(info->entry, "takes");
	int64_t count;
	char *end;

	strtod(value, &end);
	if (text_equal(takes, "number"))
		return *end || !strpbrk(value, "0123456789") ? "a number" : NULL;
	if (text_equal(takes, "tokens"))
		return parse_count(value, &count) && count ? NULL : "a number of tokens";
	if (text_equal(takes, "switch"))
		return text_is_one_of(value, ON_WORDS " " OFF_WORDS) ? NULL : "on or off";
	return NULL;
}

static int choose_one(struct flag_list *list, const char *name, const char *value,
                      const struct flag_list *defined, struct error *err)
{
	const struct flag *own = flag_find(defined, name);
	const struct flag_info *info = flag_info(name);

	if (!own && !info)
		return unknown_flag(name, defined, err);
	if (own && value)
		return error_input(err, "'%s' is defined by you, so it takes no value", name);
	if (!own && (value ? !*value : info->needs_value))
		return error_input(err, "'%s' needs a value: write %s=VALUE", name, name);
	if (value && wanted_instead(info, value))
		return error_input(err, "'%s' takes %s, not '%s'", name,
		                   wanted_instead(info, value), value);
	if (flag_find(list, name))
		return error_input(err,
		                   "'%s' is named twice; to compare two values, give each a name "
		                   "with --define",
		                   name);

	struct flag *flag = PUSH(list->flags, list->count);

	*flag = (struct flag){ xstrdup(name), xstrdup(value) };
	if (own)
		strlist_extend(&flag->edits, &own->edits);
	return 0;
}

int flags_choose(struct flag_list *list, const char *names, const struct flag_list *defined,
                 struct error *err)
{
	int rc = 0;

	while (rc == 0 && *(names += strspn(names, ", "))) {
		char *name = read_name(names), *value = NULL;

		names += strcspn(names, "=,");
		if (*names == '=') {
			const char *start = text_skip_space(names + 1);

			names = value_end(start, defined);
			value = xstrndup(start, (size_t)(names - start));
		}
		rc = choose_one(list, name, value, defined, err);
		free(name);
		free(value);
	}
	return rc;
}
