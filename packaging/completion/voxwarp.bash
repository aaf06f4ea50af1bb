# bash completion for voxwarp. The commands, flags and values are read from the program's --help.

_voxwarp() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 line name names kind words=()
  local flag_line='^  (-[^ ]+)( ([^ ]+))?' command_line='^  ([a-z]+) '
  COMPREPLY=()

  if ((COMP_CWORD == 1)); then
    while IFS= read -r line; do
      [[ $line =~ $command_line ]] && words+=("${BASH_REMATCH[1]}")
    done < <("$program" --help 2>/dev/null)
    [[ $current == -* ]] && words=(--help --version)
    mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$current")
    return
  fi

  # bash makes a word of the = in --flag=value.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  while IFS= read -r line; do
    [[ $line =~ $flag_line ]] || continue
    IFS=, read -ra names <<<"${BASH_REMATCH[1]}"
    for name in "${names[@]}"; do
      [[ $previous == "$name" || -$previous == "$name" ]] && kind=${BASH_REMATCH[3]}
      # A flag takes one dash or two; it is offered as it was begun.
      [[ $current == -[!-]* ]] && name=${name/#--/-}
      words+=("$name")
    done
  done < <("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)

  case ${kind-} in
    '' | '[FILE]')
      if [[ $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$current")
        return
      fi
      ;;&
    '' | *FILE* | IMAGE | PROGRAM)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -f -- "$current")
      [[ ${kind-} == *'|all' && all == "$current"* ]] && COMPREPLY+=(all)
      ;;
    DIR)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -d -- "$current")
      ;;
    [[:lower:]]*)
      kind=${kind%%\[*}
      mapfile -t COMPREPLY < <(compgen -W "${kind//|/ }" -- "$current")
      ;;
  esac
  return 0
}

complete -F _voxwarp voxwarp
