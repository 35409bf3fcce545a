#include "flags/options.h"

#include <stdlib.h>
#include <string.h>

#include "config/toggle.h"

bool option_is_hidden(struct flag *flag, const struct flag_context *at, const char *option)
{
	const struct launch_config *launch = at->launch;
	const char *script = launch->kind == CONFIG_COMPOSE ? "entrypoint" : "script";

	if (!launch_config_hides(launch, option))
		return false;

	char *toggle = toggle_find(launch->template ? launch->template : launch->command, option);

	if (toggle)
		flag_cannot(flag,
		            "the %s builds that option from $%.*s; if %s turns it off, use "
		            "--define '%s=env:%s'",
		            script, (int)strcspn(toggle, "="), toggle, toggle, flag->name, toggle);
	else
		flag_cannot(flag,
		            "the %s adds that option itself; give the changed one with --define "
		            "'%s=command:@FILE'",
		            script, flag->name);
	free(toggle);
	return true;
}

bool options_drop(struct flag *flag, const struct flag_context *at, const char *options)
{
	struct strlist names = { 0 }, present = { 0 };

	strlist_split(&names, options, ' ');
	for (size_t i = 0; i < names.count; i++)
		if (option_is_hidden(flag, at, names.items[i]) ||
		    launch_config_has(at->launch, names.items[i]) || (is_unseen(at) && !i))
			strlist_add(&present, names.items[i]);

	char *list = strlist_join(&present, " ");
	bool any = present.count > 0;

	if (any)
		flag_add(flag, "drop-args:%s", list);
	free(list);
	strlist_release(&names);
	strlist_release(&present);
	return any;
}

void option_set(struct flag *flag, const struct flag_context *at, const char *const *options,
                const char *usual)
{
	const char *option = options[server_of(at)], *value = flag->value ? flag->value : usual;

	if (!option)
		flag_not_here(flag, at);
	else if (!value)
		flag_cannot(flag, "%s has no usual other value here; name one with %s=VALUE",
		            option, flag->name);
	else if (option_is(at, option, value))
		flag_holds(flag, "%s is %s already; name another with %s=VALUE", option, value,
		           flag->name);
	else if (!option_is_hidden(flag, at, option))
		flag_set_option(flag, option, value);
}

void option_reset(struct flag *flag, const struct flag_context *at, const char *const *options)
{
	if (flag->value || !options[server_of(at)] ||
	    !options_drop(flag, at, options[server_of(at)]))
		option_set(flag, at, options, NULL);
}
