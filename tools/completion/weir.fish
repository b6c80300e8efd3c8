# Completes the weir command in fish. The command itself knows its words; files are the fallback.

function __weir_offers
    set -l before (commandline --tokenize --cut-at-cursor --current-process)
    set -l current (commandline --cut-at-cursor --current-token)
    set -l weir (string replace --regex '^~/' "$HOME/" -- $before[1])
    set -l offers ($weir --complete $before[2..] "$current" 2>/dev/null)
    set -q offers[1]; and printf '%s\n' $offers
end

complete --command weir --condition '__weir_offers >/dev/null' --no-files --arguments '(__weir_offers)'
