#include "report/dossier.h"

void render_markdown(struct buf *out, const struct dossier *d)
{
	(void)out;
	(void)d;
}

void render_job_summary(struct buf *out, const struct dossier *d)
{
	(void)out;
	(void)d;
}
