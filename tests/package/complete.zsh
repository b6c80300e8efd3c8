# Types a line and a tab into an interactive zsh, and prints the line that results.
#
#   zsh complete.zsh FOLDER_OF_COMPLETIONS LINE
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D; bindkey -e"
zpty -w shell 'show() { print "\n<<""$BUFFER>"">"; exit }; zle -N show; bindkey "^T" show; PS1=rea""dy'
zpty -r shell seen '*ready*'
zpty -w -n shell "$2"$'\t\C-t'
zpty -r shell seen '*<<*>>*'
print -r -- ${${seen##*<<}%%>>*}
