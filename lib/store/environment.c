#include "store/environment.h"

static void map_environment(struct mapper *m, void *record)
{
	struct environment *e = record;
	struct public_launch *launch = &e->launch;

	map_text(m, "command", &launch->command, NULL);
	map_text(m, "seen_in", &launch->seen_in, NULL);
	map_texts(m, "unknown", &launch->unknown);
	map_text(m, "image", &launch->image, NULL);
	map_text(m, "image_digest", &e->image_digest, NULL);
	map_text(m, "program", &launch->program, NULL);
	map_texts(m, "gpu_options", &launch->gpu_options);
	map_texts(m, "patch_mounts", &launch->patch_mounts);
	map_texts(m, "patch_commands", &launch->patch_commands);
	map_texts(m, "logged_gpus", &e->logged_gpus);
	map_texts(m, "machine_gpus", &e->machine_gpus);
	map_text(m, "nvidia_driver", &e->nvidia_driver, NULL);
	map_text(m, "system", &e->system, NULL);
}

int environment_store(const struct environment *e, const struct rundir *dir, struct error *err)
{
	cJSON *json = record_write(map_environment, e);
	int rc = store_json(dir->path, ENVIRONMENT_FILE, json, err);

	cJSON_Delete(json);
	return rc;
}

void environment_load(struct environment *e, const struct rundir *dir)
{
	cJSON *json = stored_json(dir->path, ENVIRONMENT_FILE, &(struct error){ 0 });

	record_read(map_environment, e, json);
	cJSON_Delete(json);
}

void environment_release(struct environment *e)
{
	record_release(map_environment, e);
}
