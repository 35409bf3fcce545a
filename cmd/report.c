/* qwendiag report: render or compare stored runs. */
#include "base/term.h"
#include "commands.h"

static void warn_of_leftover(const struct rundir *dir)
{
	const struct launch_spec *launcher = dir->manifest.launcher;

	if (launcher && launcher->in_use && dir->manifest.launch_count &&
	    launch_spec_outlives(launcher))
		print_message("warning: '%s' has not put its server back as it was; if it was "
		              "killed, --resume will",
		              dir->path);
}

int cmd_report(const struct options *o, struct error *err)
{
	struct run_set set = { 0 };

	if (!o->arguments.count)
		return error_input(
			err, "report takes one or more run directories, as printed after 'saved'");
	if (o->publish.save_baseline && o->arguments.count > 1)
		return error_input(err, "--save-baseline takes one run");

	int rc = publish_check(&o->publish, err) < 0
	                 ? -1
	                 : run_set_open(&set, &o->arguments, o->publish.program, err);

	for (size_t i = 0; rc == 0 && i < set.count; i++)
		warn_of_leftover(&set.runs[i].dir);
	if (rc == 0)
		rc = publish(&set, &o->publish, err);
	run_set_release(&set);
	return rc;
}
