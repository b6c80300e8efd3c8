# shellcheck shell=bash
# Completes the weir command in bash. The command itself knows its words; files are the fallback.

_weir() {
  local word before=() current=${COMP_WORDS[COMP_CWORD]}
  # bash splits --order=strict in three.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || before+=("$word")
  done
  [[ $current != = ]] || current=
  mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" --complete "${before[@]}" "$current" 2>/dev/null | cut -f 1)
}

complete -o default -F _weir weir
