/* What a server's maintainer needs in order to start the same server. */
#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "report/markdown.h"
#include "report/phrase.h"
#include "report/version_view.h"
#include "store/environment.h"

enum { MOST_ITEMS = 16 };

static void add_fact(struct buf *out, const char *name, const char *value)
{
	if (!value)
		return;
	buf_addf(out, "- %s: ", name);
	md_code(out, value);
	buf_addc(out, '\n');
}

/* Equal names are counted. */
static void add_names(struct buf *out, const struct strlist *names)
{
	for (size_t i = 0, shown = 0; i < names->count && shown < MOST_ITEMS; shown++) {
		size_t first = i;

		while (i < names->count && text_equal(names->items[i], names->items[first]))
			i++;
		buf_adds(out, first ? ", " : "");
		if (i - first > 1)
			buf_addf(out, "%zu × ", i - first);
		md_code(out, names->items[first]);
	}
}

static void add_hardware(struct buf *out, const struct environment *e)
{
	if (e->logged_gpus.count) {
		buf_adds(out, "- GPUs that the server's log names: ");
		add_names(out, &e->logged_gpus);
		buf_addc(out, '\n');
	}
	if (e->machine_gpus.count) {
		buf_adds(out, "- GPUs in the server's machine, of which it may use only some: ");
		add_names(out, &e->machine_gpus);
		buf_addc(out, '\n');
	}
	if (!e->logged_gpus.count && !e->machine_gpus.count)
		buf_adds(out, "- GPU: not known\n");
	add_fact(out, "NVIDIA driver", e->nvidia_driver);
	add_fact(out, "System", e->system);
	buf_adds(out, e->system ? "" : "- System: not known\n");
}

static const char *image_of(const struct manifest *manifest, const struct environment *e)
{
	return e->launch.command || !manifest->launcher ? e->launch.image
	                                                : manifest->launcher->image;
}

static void add_facts(struct buf *out, const struct stored_run *run, const struct environment *e,
                      const char *image)
{
	const struct manifest *manifest = &run->dir.manifest;
	const struct server_record *server = &manifest->server;
	const struct version_view *versions = stored_run_versions(run);
	char *overrides =
		json_first(manifest->settings.set) ? json_text(manifest->settings.set) : NULL;
	char *streams = phrase_streams(&manifest->settings);

	buf_adds(out, "- Server: ");
	md_server(out, run);
	buf_adds(out,
	         server->simulated || server->version || versions ? "\n" : ", version not known\n");
	if (versions)
		md_version_facts(out, run->bisect);
	add_fact(out, "Image", image);
	add_fact(out, "Image digest", e->image_digest);
	add_fact(out, "Model", server->model);
	add_fact(out, "API", server->api ? server->api->title : NULL);
	buf_addf(out, "- Context: %s%s\n",
	         server->context ? format_count(server->context).s : "not known",
	         server->context ? " tokens" : "");
	if (!server->simulated)
		add_hardware(out, e);
	buf_addf(out, "- Load: %s\n", streams);
	add_fact(out, "Request overrides", overrides ? overrides : "none");
	add_fact(out, "Measured by qwendiag", manifest->version);
	add_fact(out, "Started", manifest->started);
	buf_addc(out, '\n');
	free(streams);
	free(overrides);
}

static void add_lines(struct buf *out, const char *caption, const char *language,
                      const struct strlist *lines)
{
	char *text = strlist_join(lines, "\n");

	if (lines->count) {
		buf_addf(out, "%s\n\n", caption);
		md_command(out, language, text);
	}
	free(text);
}

static void add_patches(struct buf *out, const struct public_launch *launch)
{
	add_lines(out, "**The server is patched.** These files are mounted over its code:", "text",
	          &launch->patch_mounts);
	add_lines(out,
	          "**The server is patched.** These commands ran in the container before it "
	          "started, and the line above leaves them out:",
	          "sh", &launch->patch_commands);
	if (!launch->image)
		buf_adds(out, "Whether the installed server is patched is not known.\n\n");
	else if (!launch->patch_mounts.count && !launch->patch_commands.count)
		buf_adds(out, "No mount or command that patches the server was seen. The image "
		              "itself was not examined.\n\n");
}

static void add_launch(struct buf *out, const struct public_launch *launch)
{
	if (launch->seen_in) {
		buf_adds(out, "The arguments were taken from ");
		md_prose(out, launch->seen_in);
		buf_adds(out, ". ");
	} else {
		buf_adds(out, "The arguments were read from the launch text, and not confirmed on "
		              "the running server. ");
	}
	buf_adds(out, "Keys are left out, and the reporter's files are named as if they lay in the "
	              "current folder.\n\n");
	md_command(out, "sh", launch->command);
	for (size_t i = 0; i < MIN(launch->unknown.count, MOST_ITEMS); i++) {
		buf_adds(out, "**Not known:** ");
		md_prose(out, launch->unknown.items[i]);
		buf_adds(out, ".\n\n");
	}
	add_patches(out, launch);
}

/* For a run that has no environment.json, or whose launch could not be worked out. */
static void add_launch_text(struct buf *out, const struct manifest *manifest)
{
	const struct launch_spec *launcher =
		manifest->launcher ? manifest->launcher : &(struct launch_spec){ 0 };
	const char *commands[] = { manifest->server.command, launcher->service_command,
		                   launcher->command, launcher->start };

	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (!commands[i] || text_equal(commands[i], REDACTED))
			continue;
		buf_adds(out, i ? "This is the command as it was written. "
		                : "This is the command as the running server showed it. ");
		if (i && launcher->found_running)
			buf_adds(out,
			         "The server was already running, so its options may differ. ");
		buf_adds(out, "Its other variables and any patches are not known.\n\n");

		char *command = version_fill(manifest, commands[i], NULL, NULL);

		md_setting(out, "sh", command);
		free(command);
		return;
	}
	buf_adds(out, "The launch command is not known to qwendiag. **Please add it**, with the "
	              "server's variables and any patches.\n\n");
}

static void add_start(struct buf *out, const struct stored_run *run,
                      const struct public_launch *seen)
{
	if (stored_run_versions(run) && md_version_launch(out, run->bisect, seen))
		return;
	if (seen->command) {
		add_launch(out, seen);
		return;
	}
	add_launch_text(out, &run->dir.manifest);
	if (stored_run_versions(run))
		buf_adds(out,
		         "Use the image that is named under Setup, in place of any other.\n\n");
}

/* A container of its own, since the server's may be gone by now. */
static void add_in_container(struct buf *out, const char *command, const char *image,
                             const struct public_launch *launch)
{
	char *name = xstrndup(command, strcspn(command, " "));
	bool is_server = launch->program && text_equal(path_base(launch->program), name);

	buf_adds(out, "docker run --rm");
	for (size_t i = 0; i < launch->gpu_options.count; i++)
		quote_argument(out, launch->gpu_options.items[i]);
	buf_adds(out, " --entrypoint");
	quote_argument(out, is_server ? launch->program : name);
	quote_argument(out, image);
	buf_addf(out, "%s\n", command + strlen(name));
	free(name);
}

static void add_environment(struct buf *out, const struct stored_run *run,
                            const struct environment *e, const char *image)
{
	const struct manifest *manifest = &run->dir.manifest;
	const cJSON *server = json_get(json_get(data_file("bug-report"), "servers"),
	                               text_or(manifest->server.dialect, ""));
	/* Nobody is asked to run an image that a stranger chose. */
	bool runs_image = image && !run->dir.is_foreign;
	struct buf commands = { 0 };

	json_foreach(command, json_get(server, "commands")) {
		if (runs_image)
			add_in_container(&commands, command->valuestring, image, &e->launch);
		else
			buf_addf(&commands, "%s\n", command->valuestring);
	}
	if (!commands.len) {
		buf_adds(out, "**Before you post this,** add the server's name and version, the "
		              "operating system, and the GPU with its driver.\n\n");
		return;
	}
	buf_addf(out,
	         "**Before you post this,** run the following %s, and paste the output here. The "
	         "maintainers of %s ask for these details.\n\n",
	         runs_image                 ? "on the server's machine"
	         : stored_run_versions(run) ? "with the version that fails"
	         : image                    ? "inside the server's container"
	                                    : "where the server is installed",
	         phrase_dialect(&manifest->server));
	md_command(out, "sh", commands.data);
	buf_release(&commands);
}

void md_setup(struct buf *out, const struct stored_run *run, const char *heading)
{
	struct environment e = { 0 };

	environment_load(&e, &run->dir);

	const struct version_view *versions = stored_run_versions(run);
	char *image = versions ? md_version_image(&e, run->bisect)
	                       : xstrdup(image_of(&run->dir.manifest, &e));

	buf_addf(out, "%s Setup\n\n", heading);
	add_facts(out, run, &e, image);
	if (!run->dir.manifest.server.simulated) {
		buf_addf(out, "%s Launch command\n\n", heading);
		add_start(out, run, &e.launch);
		buf_addf(out, "%s Environment\n\n", heading);
		add_environment(out, run, &e, image);
	}
	environment_release(&e);
	free(image);
}
