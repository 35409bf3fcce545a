#include "launch/process.h"

#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "input/data.h"

enum { DEEPEST_TREE = 64 };

/* Bytes as they are: a file of /proc has no size, no encoding, and may hold NULs. */
static bool read_entry(pid_t pid, const char *name, struct buf *out)
{
	char *path = xasprintf("/proc/%ld/%s", (long)pid, name), block[4096];
	FILE *file = fopen(path, "re");

	for (size_t got; file && (got = fread(block, 1, sizeof(block), file)) > 0;)
		buf_add(out, block, got);

	bool is_read = file && !ferror(file);

	if (file)
		fclose(file);
	free(path);
	return is_read;
}

static bool read_strings(pid_t pid, const char *name, struct strlist *strings)
{
	struct buf bytes = { 0 };
	bool is_read = read_entry(pid, name, &bytes);

	for (size_t at = 0; at < bytes.len; at += strlen(bytes.data + at) + 1)
		strlist_add(strings, bytes.data + at);
	buf_release(&bytes);
	return is_read;
}

/* All but the arguments and the user. proc(5) numbers the fields. */
static bool read_status(struct process *p, pid_t pid)
{
	enum { STATE = 3, PARENT, SESSION = 6, STARTED = 22 };
	struct buf line = { 0 };
	struct strlist fields = { 0 };

	read_entry(pid, "stat", &line);

	const char *open = strchr(buf_str(&line), '('), *close = strrchr(buf_str(&line), ')');

	if (open && close)
		strlist_split(&fields, close + 1, ' ');

	bool lives = fields.count > STARTED - STATE && !is_among(*fields.items[0], "ZX");

	if (lives) {
		p->pid = pid;
		p->parent = (pid_t)strtol(fields.items[PARENT - STATE], NULL, 10);
		p->session = (pid_t)strtol(fields.items[SESSION - STATE], NULL, 10);
		p->started = strtoull(fields.items[STARTED - STATE], NULL, 10);
		snprintf(p->name, sizeof(p->name), "%.*s", (int)(close - open) - 1, open + 1);
	}
	strlist_release(&fields);
	buf_release(&line);
	return lives;
}

bool process_read(struct process *p, pid_t pid)
{
	struct buf status = { 0 };

	process_release(p);
	if (pid <= 0 || !read_status(p, pid))
		return false;
	read_strings(pid, "cmdline", &p->argv);
	read_entry(pid, "status", &status);

	const char *user = strstr(buf_str(&status), "\nUid:");

	p->user = user ? (uid_t)strtoul(user + strlen("\nUid:"), NULL, 10) : (uid_t)-1;
	buf_release(&status);
	return true;
}

void process_release(struct process *p)
{
	strlist_release(&p->argv);
	*p = (struct process){ 0 };
}

bool process_lives(const struct process *p)
{
	struct process now = { 0 };

	return p->pid && read_status(&now, p->pid) && now.started == p->started;
}

static pid_t pid_named(const char *name)
{
	return is_digit(*name) ? (pid_t)strtol(name, NULL, 10) : 0;
}

struct process *process_list(size_t *count)
{
	struct process *list = NULL, p = { 0 };
	struct strlist names = { 0 };

	*count = 0;
	dir_list("/proc", &names);
	for (size_t i = 0; i < names.count; i++) {
		if (process_read(&p, pid_named(names.items[i])))
			*PUSH(list, *count) = p;
		p = (struct process){ 0 };
	}
	strlist_release(&names);
	return list;
}

void process_list_free(struct process *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		process_release(&list[i]);
	free(list);
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
	struct process p = { 0 };

	for (int i = 0; i < DEEPEST_TREE && pid > 0 && pid != ancestor; i++)
		pid = read_status(&p, pid) ? p.parent : 0;
	return pid > 0 && pid == ancestor;
}

bool process_is(const struct process *p, const char *list)
{
	const cJSON *names = json_get(data_file("processes"), list);
	char *first_word = xstrndup(p->name, strcspn(p->name, " "));
	bool is = data_has(names, first_word);

	/* A script's process is named after its file, and an interpreter's is not. */
	for (size_t i = 0; i < MIN(p->argv.count, text_starts(p->name, "python") ? 2U : 1U); i++)
		is |= data_has(names, path_base(p->argv.items[i]));
	free(first_word);
	return is;
}

cJSON *process_environment(pid_t pid)
{
	struct strlist entries = { 0 };
	cJSON *env = read_strings(pid, "environ", &entries) ? json_new_object() : NULL;

	for (size_t i = 0; i < entries.count && env; i++) {
		char *equals = strchr(entries.items[i], '=');

		if (!equals)
			continue;
		*equals = '\0';
		json_set_string(env, entries.items[i], equals + 1);
	}
	strlist_release(&entries);
	return env;
}

char *process_link(pid_t pid, const char *name)
{
	char *path = xasprintf("/proc/%ld/%s", (long)pid, name), target[PATH_MAX];
	ssize_t len = readlink(path, target, sizeof(target));

	free(path);
	return len > 0 ? xstrndup(target, (size_t)len) : NULL;
}

bool process_shares_files(pid_t pid)
{
	static const char *const links[] = { "ns/mnt", "root" };
	bool shares = true;

	for (size_t i = 0; i < ARRAY_LEN(links); i++) {
		char *theirs = process_link(pid, links[i]), *own = process_link(getpid(), links[i]);

		shares &= text_equal(theirs, own);
		free(theirs);
		free(own);
	}
	return shares;
}

/* Sockets */

/* As /proc/net/tcp writes it: each four bytes as one number in the machine's order. */
static char *address_as_listed(const struct sockaddr *address)
{
	bool is_long = address->sa_family == AF_INET6;
	uint32_t words[4];
	struct buf text = { 0 };

	if (is_long)
		memcpy(words, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(words));
	else
		memcpy(words, &((const struct sockaddr_in *)address)->sin_addr, sizeof(*words));
	for (int i = 0; i < (is_long ? 4 : 1); i++)
		buf_addf(&text, "%08X", (unsigned)words[i]);
	return text.data;
}

/* Only a number or this machine's own name is looked up. One that can be bound is this machine's.
 */
static void local_addresses(const char *host, struct strlist *addresses)
{
	char own[256] = "",
	     *bare = xstrndup(host + (*host == '['), strcspn(host + (*host == '['), "]"));
	bool is_named = text_equal_nocase(bare, "localhost") ||
	                (gethostname(own, sizeof(own) - 1) == 0 && text_equal_nocase(bare, own));
	struct addrinfo hints = { .ai_flags = is_named ? 0 : AI_NUMERICHOST,
		                  .ai_socktype = SOCK_STREAM };
	struct addrinfo *found = NULL;

	if (getaddrinfo(bare, "0", &hints, &found) != 0)
		found = NULL;
	for (const struct addrinfo *a = found; a; a = a->ai_next) {
		int probe = socket(a->ai_family, SOCK_DGRAM, 0);

		if (probe >= 0 && bind(probe, a->ai_addr, a->ai_addrlen) == 0)
			strlist_take(addresses, address_as_listed(a->ai_addr));
		if (probe >= 0)
			close(probe);
	}
	if (text_equal(bare, "0.0.0.0"))
		local_addresses("127.0.0.1", addresses);
	if (found)
		freeaddrinfo(found);
	free(bare);
}

/* The socket's name among a process's files, to be freed; NULL if the line is not the listener's.
 */
static char *socket_in(const char *line, const struct strlist *addresses, int port, uid_t *user)
{
	enum { ADDRESS = 1, STATE = 3, USER = 7, INODE = 9 };
	struct strlist fields = { 0 };
	char *name = NULL;

	strlist_split(&fields, line, ' ');

	char *address = fields.count > INODE ? fields.items[ADDRESS] : "",
	     *colon = strchr(address, ':');

	if (colon && text_equal(fields.items[STATE], "0A") && strtol(colon + 1, NULL, 16) == port) {
		*colon = '\0';
		if (strlist_has(addresses, address) || !address[strspn(address, "0")]) {
			name = xasprintf("socket:[%s]", fields.items[INODE]);
			*user = (uid_t)strtoul(fields.items[USER], NULL, 10);
		}
	}
	strlist_release(&fields);
	return name;
}

static bool holds_socket(pid_t pid, const struct strlist *sockets)
{
	char *folder = xasprintf("/proc/%ld/fd", (long)pid);
	struct strlist names = { 0 };
	bool holds = false;

	dir_list(folder, &names);
	for (size_t i = 0; i < names.count && !holds; i++) {
		char *entry = path_join("fd", names.items[i]), *target = process_link(pid, entry);

		holds = target && strlist_has(sockets, target);
		free(target);
		free(entry);
	}
	strlist_release(&names);
	free(folder);
	return holds;
}

static int later_first(const void *a, const void *b)
{
	return pid_named(*(char *const *)b) - pid_named(*(char *const *)a);
}

/* Workers inherit the socket, so the holder is the eldest. Init holds those that it activates. */
static pid_t holder_of(const struct strlist *sockets)
{
	struct strlist names = { 0 };
	struct process p = { 0 };
	pid_t holder = 0;

	dir_list("/proc", &names);
	if (names.count)
		qsort(names.items, names.count, sizeof(*names.items), later_first);
	for (size_t i = 0; i < names.count && !holder; i++)
		if (pid_named(names.items[i]) && holds_socket(pid_named(names.items[i]), sockets))
			holder = pid_named(names.items[i]);
	for (pid_t pid = holder; process_read(&p, pid) && p.parent > 1; pid = p.parent)
		holder = holds_socket(p.parent, sockets) ? p.parent : holder;
	process_release(&p);
	strlist_release(&names);
	return holder;
}

/* It stops at the first, since each further read has the kernel walk its whole table. */
static void add_sockets(struct strlist *sockets, const char *table, const struct strlist *addresses,
                        int port, uid_t *user)
{
	FILE *file = fopen(table, "re");
	char line[256];

	while (file && !sockets->count && fgets(line, sizeof(line), file)) {
		char *name = socket_in(line, addresses, port, user);

		if (name)
			strlist_take(sockets, name);
	}
	if (file)
		fclose(file);
}

struct listener process_on_port(const char *host, int port)
{
	struct strlist addresses = { 0 }, sockets = { 0 };

	local_addresses(host, &addresses);

	struct listener listener = { addresses.count > 0 };

	if (listener.is_local)
		add_sockets(&sockets, "/proc/self/net/tcp", &addresses, port, &listener.user);
	if (listener.is_local && !sockets.count)
		add_sockets(&sockets, "/proc/self/net/tcp6", &addresses, port, &listener.user);
	listener.exists = sockets.count > 0;
	listener.pid = listener.exists ? holder_of(&sockets) : 0;
	strlist_release(&sockets);
	strlist_release(&addresses);
	return listener;
}
