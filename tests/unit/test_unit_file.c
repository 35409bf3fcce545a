/* systemd units as launch configurations. tests/real/test_systemd.py holds the same to systemd. */
#include "fixture.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/systemd.h"

#define SERVICE "[Service]\n"
#define LLAMA SERVICE "ExecStart=/bin/llama-server"

static struct launch_config read_text(const char *path, const char *text)
{
	struct launch_config launch;
	struct error err = { 0 };

	if (unit_file_read(&launch, path, text, &err) < 0)
		fail_msg("%s", err.message);
	return launch;
}

TEST(a_command_means_the_same_to_a_shell)
{
	static const struct {
		const char *text, *command;
	} rows[] = {
		{ SERVICE "ExecStart = -+llama-server \\\n # -a \\\n; -b\n  -c 1 \\\n\n-d\n",
		  "llama-server -c 1" },
		{ SERVICE "ExecStart=a\nExecStart=\nExecStart=@/bin/b name x\r\n", "/bin/b x" },
		{ SERVICE "ExecStart=a --x='b c' \"\" '\\x41\\s\\q' > \\; {\"k\":1} #",
		  "a '--x=b c' '' 'A \\q' '>' ';' '{k:1}' '#'" },
		{ SERVICE "ExecStart=a $B \"$B\" ${B} x${B}y x$B $$B $B/x ${B:-c} ${b[@]} ${B",
		  "a $B $B \"${B}\" x\"${B}\"y 'x$B' '$B' '${B:-c}' '' '${B'" },
		{ SERVICE "ExecStart=:a $B ${B}", "a '$B' '${B}'" },
		{ SERVICE "Environment=\"B=-x 'c d' *\"\nExecStart=a $B", "a -x 'c d' '*'" },
		{ SERVICE "ExecStart=a %i %p %n %h 5% 5%% %m",
		  "a 80 llm llm@80.service /root 5% 5% %m" },
		{ SERVICE "Type=oneshot\nExecStart=a ; b\nExecStart=c", "a\nb\nc" },
		{ SERVICE "Environment=B=1 Q=;\nExecStart=sh -c 'a ${B} $C ${Q}'",
		  "sh -c 'a ${B} $C '\"${Q}\"" },
		{ "[Unit]\nExecStart=a\n" SERVICE "ExecStart=b\n[Install]\nExecStart=c", "b" },
	};

	EACH(row, rows)
	{
		struct launch_config launch =
			read_text("/etc/systemd/system/llm@80.service", row->text);

		assert_string_equal(launch.command, row->command);
		assert_int_equal(launch.kind, CONFIG_UNIT);
		launch_config_release(&launch);
	}
}

TEST(a_listing_has_drop_ins_but_not_ours)
{
	struct launch_config launch = read_text(
		"-", "# /home/me/.config/systemd/user/llm.service\n" LLAMA " -m %h/m\n"
		     "Environment=A=1 B=1\n\n"
		     "# /etc/systemd/user/llm.service.d/a.conf\n" SERVICE "Environment=\n"
		     "Environment=B=2 C=2 D=\\d E=2\nUnsetEnvironment=C B=1\n\n"
		     "# /etc/systemd/user/llm.service.d/no-section.conf\nEnvironment=B=3\n\n"
		     "# /run/user/1/systemd/user/llm.service.d/" UNIT_DROP_IN "\n" SERVICE
		     "Environment=B=4\n");

	assert_string_equal(launch.command, "/bin/llama-server -m /home/me/m");
	assert_json(json_copy(launch.env), "{\"HOME\":\"/home/me\",\"B\":\"2\"}");
	assert_string_equal(launch.folder, "/home/me");
	assert_null(launch.unread);
	launch_config_release(&launch);
}

TEST(a_file_outranks_the_unit_and_a_missing_one_is_unknown)
{
	static const char variables[] =
		"# A=0\nA = x y # z \nexport B=0\nC='a\nb' \"\\$\\q\"c\\\nd\n";
	char path[] = "/tmp/qwendiag-test-XXXXXX";
	int fd = mkstemp(path);
	char *text = xasprintf(LLAMA "\nEnvironmentFile=%s\nEnvironment=A=1 B=1\n"
	                             "EnvironmentFile=-%s.gone\n",
	                       path, path);

	assert_int_equal(file_write_fd(fd, variables, strlen(variables)), 0);

	struct launch_config launch = read_text("llm.service", text);

	assert_string_equal(json_string(launch.env, "A"), "x y # z");
	assert_string_equal(json_string(launch.env, "B"), "1");
	assert_string_equal(json_string(launch.env, "C"), "a\nb$\\qcd");
	assert_holds(launch.unread, ".gone");
	launch_config_release(&launch);
	close(fd);
	unlink(path);
	free(text);
}

TEST(what_systemd_would_refuse_is_refused)
{
	static const char *const rows[][2] = {
		{ SERVICE "Environment=A=1\n", "u.service: there is no ExecStart=" },
		{ LLAMA "\nExecStart=b\n", "put an empty one before" },
		{ "\n" LLAMA " \\\n 'a\nb'\n", "u.service:3: a quote" },
	};

	EACH(row, rows)
	{
		struct launch_config launch;
		struct error err = { 0 };

		assert_int_equal(unit_file_read(&launch, "u.service", (*row)[0], &err), -1);
		assert_holds(err.message, (*row)[1]);
	}
}

TEST(only_a_command_that_needs_a_shell_gets_one)
{
	static const char *const rows[][2] = {
		{ "/bin/a $B \"x$B\" '$B' \\\n 5% %m '{\"k\": 1}' ';'\n",
		  "-/bin/a $B x${B} $$B 5%% %m '{\"k\": 1}' \";\"" },
		{ "/bin/bash -c 'a\n\tb \"$c\"'", "-/bin/bash -c 'a\\n\\tb \"$$c\"'" },
		{ "A=1 /bin/a $B", "-/bin/bash -c \"A=1 /bin/a $$B\"" },
		{ "/bin/a x$B", "-/bin/bash -c \"/bin/a x$$B\"" },
		{ "/bin/a >log", "-/bin/bash -c \"/bin/a >log\"" },
		{ "/bin/a\n/bin/b", "-/bin/bash -c \"/bin/a\\n/bin/b\"" },
		{ "vllm serve", "-/bin/bash -c \"vllm serve\"" },
	};

	EACH(row, rows)
	{
		char *fix = xasprintf(SERVICE "ExecStart=\nExecStart=%s\n", (*row)[1]);
		struct launch_config launch;
		struct error err;
		struct unit unit;

		unit_init(&unit, "u.service", SCOPE_SYSTEM);
		assert_int_equal(unit_add_file(&unit, "u", SERVICE "ExecStart=-:/bin/a %m", &err),
		                 0);
		assert_int_equal(unit_resolve(&unit, &launch, &err), 0);
		xreplace(&launch.command, (*row)[0]);
		assert_text(unit_fix(&unit, &launch), fix);
		launch_config_release(&launch);
		unit_release(&unit);
		free(fix);
	}
}

TEST(a_cgroup_names_its_service)
{
#define MANAGER "0::/user.slice/user-7.slice/user@7.service"
	static const char *const rows[][2] = {
		{ "0::/system.slice/ollama.service\n", "system:ollama.service" },
		{ "0::/system.slice/system-a.slice/a@1.service/payload\n", "system:a@1.service" },
		{ "10:cpu:/\n1:name=systemd:/system.slice/_cpu.service\n0::/\n",
		  "system:cpu.service" },
		{ "1:name=systemd:/\n0::/system.slice/a.service\n", "system:a.service" },
		{ MANAGER "/app.slice/llm.service\n", "user:llm.service" },
		{ "0::/user.slice/user-8.slice/user@8.service/a.service\n", "user@8:a.service" },
		{ MANAGER "\n" },
		{ MANAGER "/init.scope\n" },
		{ MANAGER "/app.slice/vte-spawn-1.scope\n" },
		{ "0::/system.slice/docker-1.scope/system.slice/llm.service\n" },
		{ "0::/../llm.service\n" },
		{ "0::/\n" },
		{ "" },
	};

	EACH(row, rows)
	{
		char *unit = systemd_unit_in((*row)[0], 7);

		assert_string_equal(text_or(unit, "none"), text_or((*row)[1], "none"));
		free(unit);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_command_means_the_same_to_a_shell),
		cmocka_unit_test(a_listing_has_drop_ins_but_not_ours),
		cmocka_unit_test(a_file_outranks_the_unit_and_a_missing_one_is_unknown),
		cmocka_unit_test(what_systemd_would_refuse_is_refused),
		cmocka_unit_test(only_a_command_that_needs_a_shell_gets_one),
		cmocka_unit_test(a_cgroup_names_its_service),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
