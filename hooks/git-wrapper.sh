#!/bin/sh
# Written by git projects; 'git projects hooks uninstall' brings back the hook that was here.
# That hook runs after ours, under its own name, from this directory:
chained_dir=${0%/*}/../@CHAINED@
case ${0##*/} in
@EVENT@ | @EVENT@.legacy) ;;
*) # another hook is a symlink to this one
	[ -x "$chained_dir/${0##*/}" ] || exit 0
	exec "$chained_dir/${0##*/}" "$@"
	;;
esac
@CALL@[ ! -x "$chained_dir/@EVENT@" ] || "$chained_dir/@EVENT@" "$@"
@END@
