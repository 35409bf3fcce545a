/* A file of any kind that says how a server starts, or its log. See data/launch-files.yaml. */
#ifndef CONFIG_LAUNCH_FILE_H
#define CONFIG_LAUNCH_FILE_H

#include "config/launch_config.h"

enum launch_file_kind {
	FILE_REFUSED,
	FILE_UNKNOWN, /* it may be a shell command, if the user says so */
	FILE_LOG,
	FILE_SCRIPT,
	FILE_SBATCH,
	FILE_EXECSTART,
	FILE_CMD,
	FILE_POWERSHELL,
	FILE_COMPOSE,
	FILE_UNIT,
	FILE_PRESETS,
	FILE_SWAP,
	FILE_KUBERNETES,
	FILE_HELM,
};

/* To be released through its text. */
struct launch_file {
	const char *path; /* borrowed */
	struct buf text;  /* of a log that can be read again, only the start */
	bool is_piped;    /* so it cannot be */

	enum launch_file_kind kind;
	const char *title;   /* "a systemd unit" */
	const char *instead; /* what to do, if --server and --compose cannot start it; else NULL */
};

/* Reads a file, or standard input for "-", and recognises it. */
int launch_file_open(struct launch_file *file, const char *path, struct error *err);

/* Tells the kind from the path and the text. */
void launch_file_recognise(struct launch_file *file);

/* Sets an error that names the kind and what to do instead, and returns -1. */
int launch_file_refuse(const struct launch_file *file, struct error *err);

/* Of a kind that is written for a shell: the text for a POSIX one. To be freed. */
char *launch_file_shell_text(const struct launch_file *file);

/* Is it of a kind that may hold several servers, each with a name? */
bool launch_file_names_servers(const struct launch_file *file);

/* Adds the names of its model servers. */
int launch_file_servers(const struct launch_file *file, struct strlist *names, struct error *err);

/*
 * The launch of the named server; name is NULL if the file gave none. Runs nothing. The launch
 * starts as { 0 }, and is to be released even on failure.
 */
int launch_file_read(const struct launch_file *file, const char *name, struct launch_config *launch,
                     struct error *err);

/*
 * For --server @FILE: FILE_SCRIPT if a shell is to run the text, which this may mend; FILE_COMPOSE
 * if the path is to be taken as --compose; otherwise -1.
 */
int launch_file_for_server(const char *path, struct buf *text, struct error *err);

#endif
