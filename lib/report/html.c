#include "report/dossier.h"

void render_html(struct buf *out, const struct dossier *d)
{
	(void)out;
	(void)d;
}
