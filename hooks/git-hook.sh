#!/bin/sh
# Installed by git projects; 'git projects hooks uninstall' removes it.
#
# Writes git's event to the spool, and schedules the catch-up that logs it.
# Every commit waits for this script, so it uses shell builtins where possible.

event=$1
git_dir=${GIT_DIR:-.git}
state_dir=${0%/*}
case $state_dir in /*) ;; *) state_dir=$PWD/$state_dir ;; esac
data_dir=@HOME@
newline='
'

exec_projects() {
	[ -n "$GIT_PROJECTS_HOME" ] || export GIT_PROJECTS_HOME="$data_dir"
	exec @COMMAND@ hooks run "$@"
}

# Sets $commit and $ref. A ref that has just moved is a loose file, except in a reftable.
read_head() {
	read -r commit <"$git_dir/HEAD" || commit=
	ref=
	case $commit in
	'ref: '*)
		ref=${commit#ref: }
		read -r commit <"$state_dir/../$ref" || commit=
		;;
	esac
	case $commit in
	'' | *[!0-9a-f]*)
		commit=$(git -c core.warnAmbiguousRefs=false rev-parse HEAD --symbolic-full-name HEAD --)
		ref=${commit#*"$newline"}
		ref=${ref%%"$newline"*}
		commit=${commit%%"$newline"*}
		;;
	esac
}

# Pre-filters the message file $1. `read` is slow, so a message of 60 lines or more is left to git.
may_have_task_trailer() {
	count=0
	while read -r line || [ -n "$line" ]; do
		case $line in [Tt][Aa][Ss][Kk]:* | [Tt][Aa][Ss][Kk][Ss]:*) return 0 ;; esac
		[ $((count += 1)) -lt 60 ] || return 0
	done <"$git_dir/$1"
	return 1
}

has_task_trailer() { # $1 is the file that contains HEAD's message
	may_have_task_trailer "$1" &&
		[ -n "$(git rev-list --no-walk --encoding=UTF-8 -i -E --grep='^[[:blank:]]*tasks?:' HEAD --)" ]
}

# Sets $record to a new spool file: one per event, so that writers and readers need no lock.
create_record() {
	[ -d "$state_dir/spool" ] || mkdir "$state_dir/spool"
	record=$state_dir/spool/$$
	while [ -e "$record" ]; do record=$record+; done
	worktree=
	[ ! -f "$git_dir/commondir" ] || worktree=${git_dir##*/}
	printf '%s\0' "event=$event" "worktree=$worktree" "ref=$ref" "commit=$commit" \
		"session=$GIT_PROJECTS_SESSION" "session=$CLAUDE_CODE_SESSION_ID" \
		"session=$CODEX_SESSION_ID" "selection=$GIT_PROJECTS_STREAM" >>"$record"
}

append_fields() {
	printf '%s\0' "$@" >>"$record"
}

tick_tasks() {
	# SIGINT terminates Python, but the record must still be completed.
	trap : INT
	if output=$(exec_projects tick 2>&1 </dev/null); then
		[ -z "$output" ] || printf '%s\n' "$output" >&3
	elif [ $? -gt 128 ]; then
		(exec_projects mend) </dev/null
		echo "warning: the tick was interrupted; 'git projects task list' shows what is ticked" >&3
	else
		echo "warning: git projects did not run, so no task was ticked; see 'git projects doctor'" >&3
	fi
	read_head
	append_fields "final=$commit"
}

is_spool_empty() {
	set -- "$state_dir"/spool/*
	[ ! -e "$1" ]
}

# Sleeps until a burst of commits is over, for ten seconds at most.
wait_for_idle_spool() {
	set -- "$state_dir"/spool/*
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		count=$#
		sleep 1
		set -- "$state_dir"/spool/*
		[ $# -gt "$count" ] || break
	done
}

# At most one catch-up waits; its process id is in the file 'waiting' until it reads the spool.
schedule_catch_up() {
	read -r pid <"$state_dir/waiting" && kill -0 "$pid" && return
	(
		trap '' HUP
		worktree_root=$PWD
		cd / || exit
		wait_for_idle_spool
		if is_spool_empty; then # another command has already processed it
			rm -f "$state_dir/waiting"
			is_spool_empty && exit
		fi
		# Nothing else empties the spool while the program or the store is missing.
		find "$state_dir/spool" -type f -mtime +30 -delete
		exec_projects catch-up "$worktree_root" "$state_dir/.."
	) </dev/null >/dev/null 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&- &
	echo $! >"$state_dir/waiting"
}

# Errors must not reach git's output. Only tick_tasks writes to stderr, through descriptor 3.
exec 3>&2 2>/dev/null

rebasing=
if [ -d "$git_dir/rebase-merge" ] || [ -f "$git_dir/rebase-apply/rebasing" ]; then
	rebasing=yes
fi

case $event in post-rewrite | post-merge) event="$event $2" ;; esac
read_head
create_record
case $event in
post-commit)
	[ -n "$rebasing" ] || [ -d "$git_dir/sequencer" ] || ! has_task_trailer COMMIT_EDITMSG || tick_tasks
	;;
'post-merge 0')
	if [ -f "$git_dir/MERGE_HEAD" ]; then
		append_fields merge=yes
		[ -n "$rebasing" ] || ! has_task_trailer MERGE_MSG || tick_tasks
	fi
	;;
'post-merge 1')
	while IFS= read -r line; do
		case $line in 'commit '*) append_fields "squashed=${line#commit }" ;; esac
	done <"$git_dir/SQUASH_MSG"
	;;
'post-rewrite rebase' | 'post-rewrite amend')
	[ "$2" = amend ] || rebasing=
	while read -r old new _; do append_fields "pair=$old $new"; done
	;;
esac
append_fields "rebasing=$rebasing" end=
[ -n "$rebasing" ] || schedule_catch_up
exit 0
