function __git_projects_get_words --description 'Print the complete tokens, starting at "projects"'
    set -l words (commandline -opc)
    set -l start (contains -i -- projects $words); or return
    for word in $words[2..$start]
        # Only git's own options, and their values, come before a subcommand.
        if set -q is_value
            set -e is_value
        else if contains -- $word -C -c
            set -f is_value
        else if not string match -qr -- '^(-|projects$)' $word
            return 1
        end
    end
    string escape -- $words[$start..-1]
end

function __git_projects_complete
    set -l words (__git_projects_get_words)
    set -l token (commandline -ct)
    set -l response (COMP_WORDS="$words $token" COMP_CWORD=(count $words) \
        _GIT_PROJECTS_COMPLETE=zsh_complete command git projects 2>/dev/null)
    while set -q response[3]
        if test $response[1] != plain
            __fish_complete_path "$token"
        else if test "$response[3]" = _
            printf '%s\n' $response[2]
        else
            printf '%s\t%s\n' (string replace -a -- '\\:' : $response[2]) $response[3]
        end
        set -e response[1..3]
    end
end

complete -c git -f -n '__git_projects_get_words >/dev/null' -a '(__git_projects_complete)'
