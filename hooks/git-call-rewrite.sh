@LOCATE@
# The next hook needs git's input too.
gp_pairs=$(cat)
[ ! -x "$gp/projects/file-hook" ] || "$gp/projects/file-hook" @EVENT@ "$@" <<END || :
$gp_pairs
END
exec <<END
$gp_pairs
END
