#include "config/apptainer.h"

#include "base/file.h"

#define OLD_PREFIX "SINGULARITYENV_"
#define NEW_PREFIX "APPTAINERENV_"

/* The usual ones. Any other's value is taken for the image, which then names no server. */
static const char valued_options[] =
	"-B --bind --mount --env --env-file -H --home --pwd --cwd -W --workdir -o --overlay "
	"-S --scratch --no-mount --app --hostname --network --network-args --security";

bool is_apptainer(const char *program)
{
	return text_is_one_of(path_base(program), "apptainer singularity");
}

struct apptainer apptainer_read(const struct strlist *words, size_t at)
{
	struct apptainer a = { .prefix = text_ends(words->items[at], "apptainer") ? NEW_PREFIX
		                                                                  : OLD_PREFIX };
	bool has_command = false;

	for (size_t i = at + 1; i < words->count && !a.image; i++) {
		const char *word = words->items[i];

		if (*word == '-') {
			a.is_clean |=
				text_is_one_of(word, "-e --cleanenv -C --containall --compat");
			i += text_is_one_of(word, valued_options);
		} else if (has_command) {
			a.image = i;
		} else if (text_is_one_of(word, "exec run")) {
			has_command = true;
			a.runs_image = text_equal(word, "run");
		} else {
			break;
		}
	}
	return a;
}

static void pass_prefixed(const cJSON *outside, const char *prefix, cJSON *env)
{
	json_foreach(variable, outside)
		if (text_starts(variable->string, prefix))
			json_set_string(env, variable->string + strlen(prefix),
			                variable->valuestring);
}

void apptainer_pass_variables(const struct apptainer *a, cJSON *env)
{
	cJSON *outside = json_copy(env);

	json_foreach_safe(variable, a->is_clean ? env : NULL)
		json_delete(env, variable);
	pass_prefixed(outside, OLD_PREFIX, env);
	pass_prefixed(outside, a->prefix, env);
	cJSON_Delete(outside);
}
