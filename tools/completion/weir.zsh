#compdef weir
# Completes the weir command in zsh. The command itself knows its words; files are the fallback.

local -a before=("${(@Q)words[2,CURRENT-1]}") offers
compset -P 1 '--*=' && before+=("${IPREFIX%=}")
offers=(${(f)"$(${(Q)words[1]/#\~\//$HOME/} --complete "${before[@]}" "$PREFIX" 2>/dev/null)"})
offers=("${(@)offers/$'\t'/:}")
_describe weir offers || _files
