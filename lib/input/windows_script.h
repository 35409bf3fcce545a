/*
 * A script for a shell of Windows as POSIX shell text, which is for reading and not for running.
 * Variables are put in where their values are sure. Lines keep their numbers. To be freed.
 */
#ifndef INPUT_WINDOWS_SCRIPT_H
#define INPUT_WINDOWS_SCRIPT_H

char *windows_cmd_as_posix(const char *text);
char *windows_powershell_as_posix(const char *text);

#endif
