# The script that stands in for docker, podman and sudo on the PATH of a server's command. A
# container belongs to its engine and not to the command's process group, so this ties it to the
# group: it stays for as long as the container runs, and removes the container when it is signalled.
#
# lib/launch/engine_wrapper.c puts these in front of it:
#
#   qd_folder          holds the script. There `pending.PID` stands for a container that is not yet
#                      removed, and `ended` has the exit status of a detached server
#   qd_label, qd_port  the label for each container, and the server's port on the host
#   qd_engines, qd_engine_options, qd_switches   from containers.yaml
#
# Descriptor 7 is the server's log. Variables have a prefix because `-e NAME` passes on any other.

script: |
  qd_program=${0##*/} qd_count=0 qd_words='' qd_name='' qd_cidfile='' qd_no_prompt='' qd_rmi=''
  qd_detached=false qd_serves=false qd_mark=qwendiag.run=${qd_folder##*-}-$$
  case $PATH in *"$qd_folder":*) PATH=${PATH%%"$qd_folder":*}${PATH#*"$qd_folder":} ;; esac

  among() {
    case " $2 " in *" $1 "*) ;; *) false ;; esac
  }

  # Adds to qd_words, which is for eval, a reference to each word.
  keep() {
    for qd_word; do
      qd_count=$((qd_count + 1))
      eval "qd_$qd_count=\$qd_word"
      qd_words="$qd_words \"\$qd_$qd_count\""
    done
  }

  pass_on() {
    eval "exec $qd_program $qd_words \"\$@\""
  }

  engine() {
    eval "$qd_program $qd_no_prompt $qd_engine \"\$@\""
  }

  note_option() {
    case $1 in
    --detach) [ "$2" = false ] || qd_detached=true ;;
    --name) qd_name=$2 ;;
    --rmi) qd_rmi=--rmi=false ;; # which Podman refuses without --rm
    --cidfile) [ -e "$2" ] || qd_cidfile=$2 ;;
    --publish | -p) case :$2 in *:"$qd_port":*) qd_serves=true ;; esac ;;
    --network | --net) [ "$2" != host ] || qd_serves=true ;;
    esac
  }

  # Takes an option and the word after it, and fails if that word is not its value.
  read_option() {
    case $1 in
    --*=*) note_option "${1%%=*}" "${1#*=}" && false ;;
    --*) if among "$1" "$qd_switches"; then note_option "$1" && false; else note_option "$@"; fi ;;
    -[diPqt]*)
      case $1 in -d*) note_option --detach "${1#-d=}" ;; esac
      case $1 in -? | -?=*) false ;; *) read_option "-${1#-?}" "$2" ;; esac
      ;;
    -?) note_option "$@" ;;
    *) qd_word=${1#-?} && note_option "${1%"$qd_word"}" "${qd_word#=}" && false ;;
    esac
  }

  sweep() {
    for qd_id in $(engine ps -aq --filter "label=$qd_mark"); do
      engine stop -t 10 "$qd_id"
      engine rm -f -v "$qd_id"
    done
  }

  # The second sweep is for a container that was still being created.
  finish() {
    trap '' HUP INT TERM
    sweep
    wait
    sweep
    rm -f -- "$qd_folder/pending.$$" ${qd_cidfile:+"$qd_cidfile"}
    exit "$1"
  } </dev/null >/dev/null 2>&1

  # The shell's own messages must not end it once qwendiag, which reads them, has been killed.
  catch_signals() {
    trap : PIPE
    trap 'finish 143' HUP INT TERM
  }

  # A trap runs at once only during `wait`, so whatever takes long runs in the background.
  watch() {
    catch_signals
    qd_id=$(engine ps -aq --filter "label=$qd_mark")
    engine logs -f "$qd_id" >&7 2>&7 &
    engine wait "$qd_id" >"$qd_folder/pending.$$" &
    wait
    ! "$qd_serves" || ln "$qd_folder/pending.$$" "$qd_folder/ended"
    finish 0
  }

  if [ "$qd_program" = sudo ]; then
    while [ $# -gt 0 ] && ! among "${1##*/}" "$qd_engines"; do
      keep "$1" && shift
    done
    [ $# -gt 0 ] || pass_on
    keep "${1#"$qd_folder"/}" && shift
    qd_no_prompt=-n
  fi
  while [ $# -gt 1 ] && [ "${1#-}" != "$1" ]; do
    if among "$1" "$qd_engine_options"; then keep "$1" && shift; fi
    keep "$1" && shift
  done
  qd_engine=$qd_words
  if [ "$1" = container ]; then keep "$1" && shift; fi
  [ "$1" = run ] || pass_on "$@"
  keep "$1" && shift
  while [ $# -gt 1 ] && [ "${1#-}" != "$1" ] && [ "$1" != -- ]; do
    if read_option "$1" "$2"; then keep "$1" && shift; fi
    keep "$1" && shift
  done

  # The last of each option counts. --rm would take the log away, and --restart hide a death.
  keep --label "$qd_label" --label "$qd_mark" --rm=false --restart=no --tty=false ${qd_rmi:+"$qd_rmi"}
  if [ -n "$qd_name" ] && engine container inspect "$qd_name" </dev/null >/dev/null 2>&1; then
    keep --name "$qd_name-qwendiag-$$"
  fi
  { true >&7; } 2>/dev/null || exec 7>/dev/null
  catch_signals
  true >"$qd_folder/pending.$$"
  { pass_on "$@" <&8 8<&- & } 8<&0
  wait $! || finish $?
  "$qd_detached" || finish 0
  (exec </dev/null >/dev/null 2>&1 && watch) &
