# git projects, for bash and zsh. Only a function can change the shell's directory, so git is wrapped.
# `function name` is used throughout, since `name()` would expand an alias of that name.

function git_projects_run {
    local __result_file __status=0 __directory __selection __previous
    __result_file=$(command mktemp "${TMPDIR:-/tmp}/git-projects.XXXXXX") || { "$@"; return; }
    GIT_PROJECTS_SHELL_FILE=$__result_file GIT_PROJECTS_PREVIOUS=${__git_projects_previous-} "$@" || __status=$?
    if { IFS= read -r __directory && IFS= read -r __selection && IFS= read -r __previous; } <"$__result_file"; then
        __git_projects_previous=$__previous
        if [ -n "$__selection" ]; then
            export GIT_PROJECTS_STREAM="$__selection"
        else
            unset GIT_PROJECTS_STREAM
        fi
        builtin cd -- "$__directory" || __status=$?
    fi
    command rm -f -- "$__result_file"
    return "$__status"
}

# An existing git function is preserved as git_projects_git.
case $(typeset -f git 2>/dev/null) in
*git_projects_run*) ;;
"") function git_projects_git { command git "$@"; } ;;
*) eval "function git_projects_$(typeset -f git)" ;;
esac

function git_projects_is_stream_command {
    local IFS=' '
    [[ " $* " == *" projects stream "* || " $* " == *" projects "*" stream "* ]]
}

function git {
    if git_projects_is_stream_command "$@"; then
        git_projects_run git_projects_git "$@"
    else
        git_projects_git "$@"
    fi
}
