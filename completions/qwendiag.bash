# shellcheck shell=bash
# Completion of qwendiag for bash 3.2 and later, with or without the bash-completion package.
# The program itself says what may come next, so this file holds no names.

# $1 is the program. $2 is what readline will replace: the word's end, after any '=' or ':'.
_qwendiag() {
	local answer paths lead stem ending listed kept name

	COMPREPLY=()
	answer=$("${1/#\~\//$HOME/}" __complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null) || return 0
	{
		read -r paths
		IFS= read -r lead
		IFS= read -r stem
		read -r ending
		listed=,${lead#--*=}

		# Readline may replace some of the lead too, and each match has to bring that back.
		kept=$lead$stem
		kept=${kept%"${2//\\/}"}
		[[ $lead == "$kept"* ]] && lead=${lead#"$kept"} || lead=

		while IFS=$'\t' read -r name _; do
			if [[ $name == "$stem"* && $listed != *,"$name"[,=]* ]]; then
				COMPREPLY+=("$lead$name${ending#,}")
			fi
		done
	} <<<"$answer"

	# bash 3.2 has no compopt, and goes on treating every match as a file's name.
	if [[ $paths == none ]]; then
		compopt +o default +o filenames ${ending:+-o nospace} 2>/dev/null
	elif [[ ${#COMPREPLY[@]} -gt 0 || $lead ]]; then
		_qwendiag_add_paths
	elif [[ $paths == folders ]]; then
		compopt +o default -o dirnames 2>/dev/null
	fi
	return 0
}

# Readline lists paths itself only if nothing else matches, and only for its whole word.
_qwendiag_add_paths() {
	local path action=file

	[[ $paths == folders ]] && action=directory
	while IFS= read -r path; do
		[[ $path ]] || continue
		# Behind a lead, such as the @ of @FILE, readline would not know it for a path.
		if [[ $lead ]] && compopt +o filenames 2>/dev/null; then
			[[ -d ${path/#\~\//$HOME/} ]] && path+=/ && compopt -o nospace
			printf -v path %q "$path"
			path=${path/#\\~/\~}
		fi
		COMPREPLY+=("$lead$path")
	done <<<"$(compgen -A "$action" -- "$stem")"
}

complete -o default -o filenames -F _qwendiag qwendiag
