function _git_projects_complete {
    emulate -L zsh
    local kind value description
    local -a values lines
    COMP_WORDS="git-projects $*" COMP_CWORD=$# _GIT_PROJECTS_COMPLETE=zsh_complete \
        command git projects 2>/dev/null |
        while IFS= read -r kind && IFS= read -r value && IFS= read -r description; do
            if [[ $kind != plain ]]; then
                return 1
            elif [[ $description == _ ]]; then
                values+=("$value")
                lines+=("$value")
            else
                values+=("${value//\\:/:}")
                lines+=("$values[-1]  -- $description")
            fi
        done
    compadd -M 'm:{a-zA-Z}={A-Za-z}' -l -d lines -a values
    return 0
}

# zsh's git completion calls _git-projects; the completion that ships with git calls _git_projects.
function _git-projects {
    _git_projects_complete "${(@)words[2,CURRENT]}" || _files
}

function _git_projects {
    emulate -L zsh
    local start=${words[(i)projects]}
    _git_projects_complete "${(@)words[start+1,CURRENT]}" && _ret=0
}

zstyle -g __git_projects_commands ':completion:*:*:git:*' user-commands
zstyle ':completion:*:*:git:*' user-commands ${__git_projects_commands:#projects:*} \
    'projects:streams, plans and a worklog'
unset __git_projects_commands
