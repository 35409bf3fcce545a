#compdef qwendiag
# Completion of qwendiag for zsh, from a folder of $fpath or sourced after compinit.
# The program itself says what may come next, so this file holds no names.

_qwendiag() {
	local program=${(Q)words[1]} row result=1
	local -a answer names listed ending

	answer=("${(@f)$(${program/#\~\//$HOME/} __complete \
		"$words[1,CURRENT-1] $QIPREFIX$IPREFIX$PREFIX" 2>/dev/null)}")
	local paths=$answer[1] lead=$answer[2]

	[[ -z $lead ]] || compset -P "${(b)lead}" || compset -P "${(b)${(q)lead}}"
	listed=(${${(s:,:)${lead#--*=}}%%=*})
	for row in $answer[5,-1]; do
		(($listed[(Ie)${row%%$'\t'*}])) || names+=(${${row/$'\t'/:}%:})
	done

	case $answer[4] in
	,) ending=(-q -S ,) ;;
	=) ending=(-q -S =) ;;
	esac
	if [[ $names[1] == --* ]]; then
		_describe -t options option names && result=0
	elif (($#names)); then
		_describe -t values name names $ending && result=0
	fi
	case $paths in
	files) _files && result=0 ;;
	folders) _files -/ && result=0 ;;
	esac
	return result
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
	_qwendiag "$@"
else
	compdef _qwendiag qwendiag
fi
