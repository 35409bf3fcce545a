/* A user's file of any kind, recognised and read for each of its servers. */
#include "fuzz.h"

#include "base/text.h"
#include "config/launch_file.h"

#define PATH "given"

static void check_server(const struct launch_file *file, const char *name)
{
	struct launch_config launch = { 0 };
	struct error err = { 0 };

	if (launch_file_read(file, name, &launch, &err) < 0)
		require_refusal(&err);
	else
		REQUIRE(launch.command && launch.dialect);
	launch_config_release(&launch);
}

void fuzz_launch_file(const struct buf *input)
{
	struct launch_file file;
	struct strlist names = { 0 };
	struct error err = { 0 };

	fuzz_write(PATH, input->data, input->len);
	if (launch_file_open(&file, PATH, &err) < 0 ||
	    launch_file_servers(&file, &names, &err) < 0) {
		require_refusal(&err);
	} else {
		REQUIRE(file.title && (file.kind != FILE_REFUSED || file.instead));
		REQUIRE(!names.count || launch_file_names_servers(&file));
		for (size_t i = 0; i < names.count; i++)
			check_server(&file, names.items[i]);
		if (!names.count)
			check_server(&file, NULL);
	}
	strlist_release(&names);
	buf_release(&file.text);
}
