#include "flags/defaults.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "flags/release.h"
#include "server/patch.h"

/* One field that a request edit sets. */
struct field {
	char *path;
	const cJSON *value;
};

static const char *last_key(const struct field *field)
{
	const char *dot = strchr(field->path, '.');

	return dot ? dot + 1 : field->path;
}

static bool fits(const cJSON *entry, const struct field *field, const struct flag_context *ctx)
{
	const char *name = json_string(entry, "field"), *since = json_string(entry, "since");
	bool is_named = text_ends(name, "*") ? !strncmp(name, field->path, strlen(name) - 1)
	                                     : text_equal(name, field->path);

	if (json_get(entry, "lacking") &&
	    release_refusal(ctx, json_get(entry, "lacking")) == REFUSAL_CERTAIN)
		return false;
	/* No option makes a new value for each request, or leaves a field out. */
	return is_named && (!since || release_since(ctx, since)) &&
	       (json_get(entry, "is")
	                ? json_equal(json_get(entry, "is"), field->value)
	                : json_present(field->value) &&
	                          !text_equal(field->value->valuestring, FRESH_VALUE));
}

static bool is_in_launch(const cJSON *entry, const struct field *field,
                         const struct launch_config *launch)
{
	const char *option = json_string(entry, "option");
	cJSON *json = launch_config_get_json(launch, option);
	bool is = json_true(entry, "as_key") ? json_at(json, last_key(field)) != NULL
	                                     : launch_config_has(launch, option);

	cJSON_Delete(json);
	return is;
}

/* NULL if what the option holds already is not known, since that would be lost. */
static char *with_key(const struct launch_config *launch, const char *option,
                      const struct field *field)
{
	char *old = launch_config_get(launch, option), *text = NULL;
	cJSON *json = old ? launch_config_get_json(launch, option) : json_new_object();

	if (cJSON_IsObject(json) && !value_is_unknown(old) && launch->kind != CONFIG_UNSEEN &&
	    !launch_config_doubts(launch, option)) {
		json_set_path(json, last_key(field), json_copy(field->value));
		text = json_text(json);
	}
	cJSON_Delete(json);
	free(old);
	return text;
}

static bool add_edit(struct strlist *edits, const cJSON *entry, const struct field *field,
                     const struct launch_config *launch)
{
	const char *option = json_string(entry, "option");
	char *value = json_true(entry, "as_key")     ? with_key(launch, option, field)
	              : json_get(entry, "to")        ? xstrdup(json_string(entry, "to"))
	              : cJSON_IsString(field->value) ? xstrdup(field->value->valuestring)
	                                             : json_text(field->value);
	struct buf edit = { 0 };

	if (!value)
		return false;
	buf_addf(&edit, "args:%s", option);
	if (*value)
		quote_argument(&edit, value);
	strlist_take(edits, buf_detach(&edit));
	free(value);
	return true;
}

/* Says whether there is an option for the field. */
static bool find_edits(struct strlist *edits, const struct field *field,
                       const struct launch_config *launch, const struct flag_context *ctx)
{
	const cJSON *entries =
		json_get(json_get(data_file("defaults"), "servers"), launch->dialect->name);
	const cJSON *first = NULL;
	bool is_there = false, is_done = true;

	json_foreach(entry, entries) {
		if (!fits(entry, field, ctx))
			continue;
		first = first ? first : entry;
		if (is_in_launch(entry, field, launch)) {
			is_there = true;
			is_done &= add_edit(edits, entry, field, launch);
		}
	}
	return is_there ? is_done : first && add_edit(edits, first, field, launch);
}

/* A later value of an option holds the earlier keys too, and so takes that edit's place. */
static void take_edit(struct strlist *edits, const char *edit)
{
	for (size_t i = 0; i < edits->count; i++) {
		if (!strncmp(edits->items[i], edit, strcspn(edit, " ") + 1) &&
		    strstr(edit, " '{") && text_ends(edits->items[i], "}'")) {
			xreplace(&edits->items[i], edit);
			return;
		}
	}
	strlist_add(edits, edit);
}

/* launch has the edits so far, and gets these too. */
static bool make_default(struct lasting_change *change, const char *assignment,
                         struct launch_config *launch, const struct flag_context *ctx,
                         bool is_clients)
{
	struct field field = { xstrndup(assignment, strcspn(assignment, "=")) };
	cJSON *patch = json_new_object();
	struct strlist edits = { 0 };
	struct error ignored;

	patch_assign(patch, assignment, &ignored);
	field.value = json_at(patch, field.path);

	bool is_made = field.value &&
	               !(is_clients && json_present(request_field(ctx->request, field.path))) &&
	               find_edits(&edits, &field, launch, ctx) &&
	               edits_apply(&edits, launch, &ignored) == 0;

	for (size_t i = 0; is_made && i < edits.count; i++)
		take_edit(&change->launch_edits, edits.items[i]);
	if (is_made)
		strlist_add(&change->defaulted, field.path);
	strlist_release(&edits);
	cJSON_Delete(patch);
	free(field.path);
	return is_made;
}

void lasting_change_of(struct lasting_change *change, const struct strlist *edits,
                       const struct flag_context *ctx, bool is_clients, bool can_change_launch)
{
	struct strlist assignments = { 0 };
	struct launch_config launch;
	struct buf system = { 0 };
	cJSON *patch = json_new_object();

	for (size_t i = 0; i < edits->count; i++)
		if (!text_starts(edits->items[i], "request:"))
			strlist_add(edit_needs_restart(edits->items[i]) ? &change->launch_edits
			                                                : &change->client_edits,
			            edits->items[i]);
	edits_for_request(edits, patch, &system);
	patch_assignments(patch, &assignments);
	launch_config_copy(&launch, ctx->launch);
	if (change->launch_edits.count)
		can_change_launch &=
			edits_apply(&change->launch_edits, &launch, &(struct error){ 0 }) == 0;
	for (size_t i = 0; i < assignments.count; i++)
		if (!can_change_launch ||
		    !make_default(change, assignments.items[i], &launch, ctx, is_clients))
			strlist_addf(&change->client_edits, "request:%s", assignments.items[i]);
	edits_respell(&change->client_edits, protocol_of_request(ctx->request));
	launch_config_release(&launch);
	strlist_release(&assignments);
	buf_release(&system);
	cJSON_Delete(patch);
}

void lasting_change_release(struct lasting_change *change)
{
	strlist_release(&change->launch_edits);
	strlist_release(&change->defaulted);
	strlist_release(&change->client_edits);
}

static bool can_be_written(const cJSON *value)
{
	bool can = json_present(value) && !text_equal(value->valuestring, FRESH_VALUE);

	json_foreach(member, value)
		can &= can_be_written(member);
	return can;
}

/* NULL unless the client can send all of the patch. */
static char *settings_text(const cJSON *client, const cJSON *patch, const char *model)
{
	cJSON *settings = json_new_object(), *fields = settings;
	bool can = patch->child && can_be_written(patch);
	struct buf text = { 0 };

	json_foreach(key, json_get(client, "path"))
		fields = json_set(fields,
		                  text_equal(key->valuestring, "MODEL") && model ? model
		                                                                 : key->valuestring,
		                  json_new_object());
	json_foreach(field, patch) {
		can &= !data_has(json_get(client, "fixed"), field->string);
		json_set(fields,
		         json_string_or(json_get(client, "renamed"), field->string, field->string),
		         json_copy(field));
	}
	if (can)
		json_write_pretty(&text, settings);
	cJSON_Delete(settings);
	return text.data;
}

size_t client_settings(struct client_setting **settings, const struct strlist *edits,
                       const struct protocol *api, const char *model)
{
	cJSON *patch = json_new_object();
	struct buf system = { 0 };
	size_t count = 0;

	*settings = NULL;
	edits_for_request(edits, patch, &system);
	json_foreach(client, api ? NULL : json_get(data_file("defaults"), "clients")) {
		if (patch->child)
			*PUSH(*settings, count) =
				(struct client_setting){ client->string,
				                         json_string(client, "place"),
				                         settings_text(client, patch, model) };
		if (system.len)
			*PUSH(*settings, count) =
				(struct client_setting){ client->string,
				                         json_string(client, "instructions"),
				                         xstrdup(system.data) };
	}
	buf_release(&system);
	cJSON_Delete(patch);
	return count;
}

void clients_overriding(const char *field, struct strlist *sentences)
{
	json_foreach(client, json_get(data_file("defaults"), "clients"))
		if (json_string(json_get(client, "sends"), field))
			strlist_addf(sentences, "%s sends its own %s %s.", client->string, field,
			             json_string(json_get(client, "sends"), field));
}
