/* qwendiag report: render or compare stored runs. */
#include "base/term.h"
#include "commands.h"
#include "publish.h"

/* A command's server ends with us, but one under hooks or compose outlives a kill. */
static void warn_of_leftover(const struct rundir *dir)
{
	const cJSON *launcher = json_get(dir->manifest, "launcher");

	if (json_true(launcher, "in_use") && json_get(dir->manifest, "launches") &&
	    (json_get(launcher, "start") || json_get(launcher, "compose")))
		print_message("warning: '%s' has not put its server back as it was; if it was "
		              "killed, --resume will",
		              dir->path);
}

int cmd_report(const struct options *o, struct error *err)
{
	struct run_set run_set = { 0 };

	if (!o->arguments.count)
		return error_input(
			err, "report takes one or more run directories, as printed after 'saved'");
	if (o->save_baseline && o->arguments.count > 1)
		return error_input(err, "--save-baseline takes one run");

	int rc = publish_check(o, err) < 0 ? -1
	                                   : run_set_open(&run_set, &o->arguments, o->program, err);

	for (size_t i = 0; rc == 0 && i < run_set.count; i++)
		warn_of_leftover(&run_set.runs[i].dir);
	if (rc == 0)
		rc = publish(&run_set, o, err);
	run_set_release(&run_set);
	return rc;
}
