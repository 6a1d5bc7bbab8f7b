@LOCATE@
[ ! -x "$gp/projects/file-hook" ] || "$gp/projects/file-hook" @EVENT@ "$@" || :
