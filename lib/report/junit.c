#include "report/dossier.h"

void render_junit(struct buf *out, const struct dossier *d)
{
	(void)out;
	(void)d;
}
