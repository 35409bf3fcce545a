#include "config/drafts.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "input/text_file.h"

char *drafts_read(cJSON *drafts, const char *path, size_t most)
{
	char *real = realpath(path, NULL);
	char *text = xstrdup(json_string(drafts, real ? real : path));
	struct buf read = { 0 };

	if (!text && real && file_is_plain(real) &&
	    file_read_within(real, most, &read, &(struct error){ 0 }) == 0 &&
	    strlen(buf_str(&read)) == read.len) {
		text = buf_detach(&read);
		if (drafts)
			json_set_string(drafts, real, text);
	}
	buf_release(&read);
	free(real);
	return text;
}
