#!/bin/bash
# Bash completion for setae. Commands, options and their values come from --help as it is typed.

_setae_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_setae_offer_pids() {
    local paths=(/proc/[0-9]*)
    _setae_offer -W "${paths[*]#/proc/}"
}

# The help's line for this option, if it takes a value.
_setae_line_of_valued() {
    grep -E -m 1 -e "^  ($1, --[a-z-]+|(-., )?$1)=" <<<"$help" 2>/dev/null
}

# A value is a pid, one of the words in a list such as "a, b or c", or else a file.
_setae_offer_value() {
    local choices='([a-z]+(, [a-z]+)* or [a-z]+)' line=$1 earlier=''
    if [[ $line == *=PID* ]]; then
        _setae_offer_pids
    elif [[ ! $line =~ =(FILE|OUT)|pids && $line =~ $choices ]]; then
        choices=${BASH_REMATCH[1]/ or / }
        [[ $line == *=LIST* && $current == *,* ]] && earlier=${current%,*},
        current=${current#"$earlier"}
        _setae_offer -P "$earlier" -W "${choices//,/}"
    fi
}

_setae() {
    local setae=${1/#\~\//$HOME/} current=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}
    local help line='' operands=0 options_ended='' i word
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _setae_offer -W "--help --version $("$setae" --help |
            sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')"
        return
    fi

    help=$("$setae" "$command" --help 2>/dev/null)
    [[ $current == = ]] && current=
    for ((i = 2; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $line ]]; then
            [[ $word == = ]] || line=
        elif [[ $word == -- ]]; then
            options_ended=yes
        elif [[ $word == -* && ! $options_ended ]]; then
            line=$(_setae_line_of_valued "$word")
        else
            operands=$((operands + 1))
            [[ $command == record ]] && options_ended=yes
        fi
    done

    if [[ $line ]]; then
        _setae_offer_value "$line"
    elif [[ $current == -* && ! $options_ended ]]; then
        _setae_offer -W "$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
    elif [[ $command == record && $operands == 0 && $current != */* ]]; then
        _setae_offer -c
    elif [[ $command == ctl && $operands == 0 ]]; then
        _setae_offer_pids
    elif [[ $command == ctl && $operands == 1 ]]; then
        _setae_offer -W "$(grep -Eo -m 1 '[a-z]+(\|[a-z]+)+' <<<"$help" | tr '|' ' ')"
    fi
}

complete -o default -F _setae setae
