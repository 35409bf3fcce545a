#include "run/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/term.h"
#include "base/text.h"
#include "server/live.h"
#include "server/patch.h"
#include "session/project.h"

enum { MOST_CONFIGS = 256, NAME_MAX_BYTES = 200 };

struct grid {
	struct sweep_record *configs;
	size_t count;
};

/* These flags name something that the setup has: on is as it stands, and off is their flip. */
static const char removable_flags[] = "spec patches chunked-prefill";

/* Splits "KEY=A,B,C", where a value may be JSON with commas of its own. *key is to be freed. */
static int read_axis(const char *text, char **key, struct strlist *values, struct error *err)
{
	const char *name = text, *p = strchr(text, '=');
	size_t len = p ? (size_t)(p - text) : 0;

	text_trim(&name, &len);
	*key = xstrndup(name, len);
	while (p && *p) {
		const char *value = text_skip_space(p + 1);

		p = value +
		    (*value && strchr("{[\"", *value) ? json_extent(value, strlen(value)) : 0);
		p += strcspn(p, ",");
		len = (size_t)(p - value);
		text_trim(&value, &len);

		char *copy = xstrndup(value, len);
		bool repeats = strlist_has(values, copy);

		strlist_take(values, copy);
		if (!len || repeats)
			return error_input(err, "'%s' has %s value", text,
			                   len ? "a repeated" : "an empty");
	}
	return **key ? 0
	             : error_input(err, "'%s' is not KEY=A,B,C, as in temperature=0.6,1.0", text);
}

int sweep_check(const struct step *step, const struct run_params *params, char **sizes,
                struct error *err)
{
	int rc = 0;

	if (params->defines.count && !params->vary.count && !step->params.resume)
		return error_input(err,
		                   "--define only names a flag; add --vary NAME=off,on to try it");
	for (size_t i = 0; i < params->vary.count && rc == 0; i++) {
		struct strlist values = { 0 };
		char *key;

		rc = read_axis(params->vary.items[i], &key, &values, err);
		if (rc == 0 && text_equal(key, "context") && (*sizes || step->params.context))
			rc = error_input(err, "the context sizes are given twice; keep one list");
		else if (rc == 0 && text_equal(key, "context"))
			*sizes = strlist_join(&values, ",");
		else if (rc == 0 && params->is_for_baseline)
			rc = error_input(err,
			                 "a baseline is of one setup; leave out --save-baseline");
		strlist_release(&values);
		free(key);
	}
	return rc < 0 ? error_prefix(err, "--vary: ") : 0;
}

/* The flag that a key names, in either spelling; or NULL for a plain request field. To be freed. */
static char *flag_named(const char *key, const struct flag_list *defined)
{
	struct buf name = { 0 };

	buf_adds(&name, key);
	buf_replace(&name, "_", "-");
	if (flag_info(name.data) || flag_find(defined, name.data))
		return name.data;
	buf_release(&name);
	return NULL;
}

static int resolve_axis_value(struct flag *flag, const char *key, const char *value,
                              const struct flag_list *defined, const struct flag_context *context,
                              struct error *err)
{
	flag->name = flag_named(key, defined);

	const struct flag *own = flag_find(defined, flag->name);
	bool removable = !own && text_is_one_of(flag->name, removable_flags);
	bool flipped = text_equal(value, "flipped") || text_equal(value, own         ? "on"
	                                                                 : removable ? "off"
	                                                                             : NULL);

	if (text_equal(value, "current") || text_equal(value, own         ? "off"
	                                                      : removable ? "on"
	                                                                  : NULL))
		return 0;
	if (!flag->name && text_is_one_of(key, "concurrency trials"))
		return error_input(err,
		                   "'%s' is an option of the run, not a request field; make a run "
		                   "for each value, and compare them with report",
		                   key);
	if (!flag->name || (text_equal(value, "null") && flag_info(flag->name) &&
	                    flag_info(flag->name)->per_request)) {
		char *text = xasprintf("request:%s=%s", key, value), *edit = edit_parse(text, err);

		free(text);
		if (edit)
			strlist_take(&flag->edits, edit);
		return edit ? 0 : -1;
	}
	if (own && !flipped)
		return error_input(err, "'%s' is defined by you, so its values are on and off",
		                   key);
	if (!own && flipped && flag_info(flag->name)->needs_value)
		return error_input(err, "'%s' has no flip of its own; name its values", key);
	if (own)
		strlist_extend(&flag->edits, &own->edits);
	flag->value = flipped ? NULL : xstrdup(value);
	flag_resolve(flag, context);
	/* A value that holds already is as good a point of the sweep as any. */
	return flag->untested && (flipped || !flag->holds_already)
	               ? error_input(err, "%s=%s cannot be tried: %s", key, value, flag->untested)
	               : 0;
}

/* Adds one more setting to a configuration. */
static void extend(struct sweep_record *config, const char *key, const char *value,
                   const struct strlist *edits)
{
	struct buf name = { 0 };

	buf_addf(&name, "%s%s%s=%s", config->name, *config->name ? " " : "", key, value);
	secret_redact(&name);
	if (name.len > NAME_MAX_BYTES) {
		unsigned hash = (unsigned)(text_hash(name.data) >> 32);

		buf_truncate(&name, utf8_floor(name.data, NAME_MAX_BYTES / 2));
		buf_addf(&name, "…%08x", hash);
	}
	xtake(&config->name, name.data);
	dict_set(&config->values, key, value);
	strlist_extend(&config->edits, edits);
}

static void grid_release(struct grid *grid)
{
	for (size_t i = 0; i < grid->count; i++)
		record_release(map_sweep, &grid->configs[i]);
	free(grid->configs);
}

static int multiply(struct grid *grid, const char *key, const struct strlist *values,
                    const struct flag_list *defined, const struct flag_context *context,
                    struct error *err)
{
	if (grid->count * values->count > MOST_CONFIGS)
		return error_input(err, "that makes over %d settings; name fewer values",
		                   MOST_CONFIGS);
	if (dict_get(&grid->configs->values, key))
		return error_input(err, "'%s' is varied twice; give its values in one list", key);

	struct flag_list points = { xcalloc(values->count, sizeof(struct flag)), values->count };
	struct grid product = { 0 };
	int rc = 0;

	for (size_t i = 0; i < values->count && rc == 0; i++)
		rc = resolve_axis_value(&points.flags[i], key, values->items[i], defined, context,
		                        err);
	for (size_t row = 0; row < grid->count; row++) {
		for (size_t i = 0; i < values->count; i++) {
			struct sweep_record *config = PUSH(product.configs, product.count);

			record_copy(map_sweep, config, &grid->configs[row]);
			extend(config, key, values->items[i], &points.flags[i].edits);
		}
	}
	grid_release(grid);
	*grid = product;
	flag_list_release(&points);
	return rc;
}

/* Equal for configurations that can share a launch; empty for the user's own. To be freed. */
static char *launch_key(const struct sweep_record *config)
{
	struct buf key = { 0 };

	for (size_t i = 0; i < config->edits.count; i++)
		if (edit_needs_restart(config->edits.items[i]))
			buf_addf(&key, "%s\n", config->edits.items[i]);
	return buf_detach(&key);
}

/* Each launch once, starting with the one that is running. */
static void add_by_launch(struct manifest *manifest, const struct grid *grid)
{
	struct strlist keys = { 0 }, launches = { 0 };

	strlist_add(&launches, "");
	for (size_t i = 0; i < grid->count; i++) {
		strlist_take(&keys, launch_key(&grid->configs[i]));
		if (!strlist_has(&launches, keys.items[i]))
			strlist_add(&launches, keys.items[i]);
	}
	for (size_t launch = 0; launch < launches.count; launch++)
		for (size_t i = 0; i < grid->count; i++)
			if (text_equal(keys.items[i], launches.items[launch]))
				record_copy(map_sweep, PUSH(manifest->sweep, manifest->sweep_count),
				            &grid->configs[i]);
	strlist_release(&keys);
	strlist_release(&launches);
}

static int plan_grid(struct step *step, const struct strlist *axes, const struct flag_list *defined,
                     struct error *err)
{
	struct flag_context context = step_flag_context(step);
	struct grid grid = { 0 };
	int rc = 0;

	PUSH(grid.configs, grid.count)->name = xstrdup("");
	for (size_t i = 0; i < axes->count && rc == 0; i++) {
		struct strlist values = { 0 };
		char *key;

		rc = read_axis(axes->items[i], &key, &values, err);
		if (rc == 0 && !text_equal(key, "context"))
			rc = multiply(&grid, key, &values, defined, &context, err);
		strlist_release(&values);
		free(key);
	}
	if (rc == 0 && grid.count && grid.configs->values.count)
		add_by_launch(&step->dir.manifest, &grid);
	grid_release(&grid);
	return rc < 0 ? error_prefix(err, "--vary: ") : 0;
}

void sweep_note_copies(struct plan *plan, struct trial_context *ctx, struct sweep_record *record,
                       struct configuration *config)
{
	record->may_be_copies = false;
	for (struct task *task = plan->tasks; task < plan->tasks + plan->count; task++)
		record->may_be_copies |= !task->skipped && trials_may_be_copies(ctx, task, config);
}

/* A field that only some routes carry would pass for a difference between the routes. */
static void check_fields(const struct step *step, const struct configuration *config,
                         struct strlist *warnings)
{
	const struct dialect *route = dialect_on(step->runner.ctx.server->dialect,
	                                         config->api ? config->api : step_api(step));

	patch_doubts(config->patch, route, warnings);
	if (route->api != step_api(step))
		step_doubt_fields(step, route->api, warnings);
}

/* Notes the configurations whose trials would be copies, and warns of doubtful fields. */
static void check_configurations(struct step *step)
{
	struct manifest *manifest = &step->dir.manifest;
	struct strlist warnings = { 0 };

	for (size_t i = 0; i < manifest->sweep_count; i++) {
		struct configuration config;

		configuration_init(&config, manifest->sweep[i].name, &manifest->sweep[i].edits);
		sweep_note_copies(&step->plan, &step->runner.ctx, &manifest->sweep[i], &config);
		check_fields(step, &config, &warnings);
		configuration_release(&config);
	}
	strlist_sort(&warnings);
	for (size_t i = 0; i < warnings.count; i++)
		if (!i || !text_equal(warnings.items[i], warnings.items[i - 1]))
			print_message("warning: %s", warnings.items[i]);
	strlist_release(&warnings);
}

static int check_stored(const struct strlist *edits, struct error *err)
{
	for (size_t i = 0; i < edits->count; i++) {
		char *edit = edit_restore(edits->items[i], err);

		if (!edit)
			return error_prefix(err, "run.json: ");

		bool lost_secret = strstr(edit, REDACTED) != NULL;

		free(edit);
		if (lost_secret)
			return error_input(err, "a secret in this sweep's settings was not stored; "
			                        "start a new run");
	}
	return 0;
}

int sweep_plan(struct step *step, const struct run_params *params, struct error *err)
{
	const struct manifest *manifest = &step->dir.manifest;
	const struct target *t = &step->session->target;
	struct flag_list defined = { 0 };

	for (size_t i = 0; i < manifest->sweep_count; i++)
		if (check_stored(&manifest->sweep[i].edits, err) < 0)
			return -1;
	if (step->params.resume || !params->vary.count)
		return 0;
	if (t->server.models.count)
		step->live = live_settings(&t->server, target_endpoint(t));

	int rc = project_flags(&defined, &params->defines, step->session->project, err) < 0
	                 ? -1
	                 : plan_grid(step, &params->vary, &defined, err);

	check_configurations(step);
	flag_list_release(&defined);
	return rc;
}

int sweep_allow_restarts(struct step *step, struct error *err)
{
	const struct manifest *manifest = &step->dir.manifest;
	struct target *t = &step->session->target;
	bool was_restarted_by_hand = step->params.resume && !t->launcher;

	for (size_t i = 0; i < manifest->sweep_count; i++) {
		if (!edits_need_restart(&manifest->sweep[i].edits))
			continue;
		if (step_allow_restarts(step, manifest->sweep[i].name, err) < 0)
			return -1;
		/* A server that was restarted by hand may have been left with any change. */
		t->managed.needs_restart |= was_restarted_by_hand;
		break;
	}
	return 0;
}
