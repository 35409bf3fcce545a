/* qwendiag report: render or compare stored runs. */
#include "commands.h"
#include "publish.h"

int cmd_report(const struct options *o, struct error *err)
{
	struct dossier dossier = { 0 };

	if (!o->arguments.count)
		return error_input(
			err, "report takes one or more run directories, as printed after 'saved'");
	if (o->save_baseline && o->arguments.count > 1)
		return error_input(err, "--save-baseline takes one run");

	int rc = publish_check(o, err) < 0 ? -1
	                                   : dossier_open(&dossier, &o->arguments, o->program, err);

	if (rc == 0)
		rc = publish(&dossier, o, err);
	dossier_release(&dossier);
	return rc;
}
