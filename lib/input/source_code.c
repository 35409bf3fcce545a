#include "input/source_code.h"

#include "input/data.h"

enum { SEARCHED_BYTES = 16 << 10 };

const char source_remedy[] =
	"to catch its request, start 'qwendiag watch', put the URL that it prints in the script, "
	"and run the script; a request that fails is saved for 'qwendiag run'";

const char *source_language(const char *text, size_t len)
{
	const cJSON *found = data_first_match(json_get(data_file("pasted"), "scripts"), text,
	                                      MIN(len, SEARCHED_BYTES));

	return found ? found->string : NULL;
}
