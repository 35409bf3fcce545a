/* A line of a server's log, read for its arguments. */
#include "fuzz.h"

#include "config/logged_args.h"

void fuzz_logged_args(const struct buf *input)
{
	struct strlist args = { 0 };
	bool is_read = logged_args_read(buf_str(input), &args);

	REQUIRE(is_read ? logged_args_dialect(buf_str(input)) != NULL : !args.count);
	for (size_t i = 0; i < args.count; i++)
		REQUIRE(args.items[i]);
	strlist_release(&args);
}
