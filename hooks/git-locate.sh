gp=${GIT_DIR:-.git}; case $gp in /*) ;; *) gp=$PWD/$gp ;; esac; [ ! -f "$gp/commondir" ] || gp=${gp%/worktrees/*}
