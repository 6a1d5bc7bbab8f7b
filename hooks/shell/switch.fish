# git projects, for fish. Only a function can change the shell's directory, so git is wrapped.

# An existing git function is preserved as git_projects_git.
if not functions -q git_projects_git
    if functions -q git
        functions -c git git_projects_git
    else
        function git_projects_git
            command git $argv
        end
    end
end

function git --description 'git, with stream commands that change directory'
    if not contains -- projects $argv; or not contains -- stream $argv
        git_projects_git $argv
        return
    end
    set -lx GIT_PROJECTS_SHELL_FILE (command mktemp)
    set -lx GIT_PROJECTS_PREVIOUS "$__git_projects_previous"
    git_projects_git $argv
    set -l exit_status $status
    set -l result (command cat -- "$GIT_PROJECTS_SHELL_FILE")
    command rm -f -- "$GIT_PROJECTS_SHELL_FILE"
    if test (count $result) -eq 3
        set -g __git_projects_previous $result[3]
        if test -n "$result[2]"
            set -gx GIT_PROJECTS_STREAM $result[2]
        else
            set -eg GIT_PROJECTS_STREAM
        end
        cd $result[1]; or set exit_status $status
    end
    return $exit_status
end
