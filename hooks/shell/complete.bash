# Git's own completion calls this function for `git projects <TAB>`.
function _git_projects {
    local start=1 kind value
    while [ "$start" -lt "$cword" ] && [ "${words[start]}" != projects ]; do
        start=$((start + 1))
    done
    [ "$start" -lt "$cword" ] || start=${__git_cmd_idx:-1} # reached through an alias
    COMPREPLY=()
    while IFS=, read -r kind value; do
        if [ "$kind" = plain ]; then
            printf -v value '%q ' "$value"
            COMPREPLY+=("$value")
        fi
    done < <(
        IFS=' '
        COMP_WORDS="git-projects ${words[*]:start+1:cword-start}" COMP_CWORD=$((cword - start)) \
            _GIT_PROJECTS_COMPLETE=bash_complete command git "${__git_C_args[@]}" projects 2>/dev/null
    )
}

# A fallback for when git's own completion is not loaded.
function _git_projects_fallback {
    local words=("${COMP_WORDS[@]}") cword=$COMP_CWORD __git_C_args=()
    if [ "$cword" -gt 1 ] && [ "${words[1]}" = projects ]; then
        _git_projects
    fi
}
if ! complete -p git >/dev/null 2>&1 && ! complete -p -D >/dev/null 2>&1; then
    complete -o default -o nospace -F _git_projects_fallback git
fi
