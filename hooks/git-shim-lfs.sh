# git-lfs cannot install its own @EVENT@ hook over this one, so it is run from here.
if [ -f "${0%/*}/post-checkout" ] && grep -qs '^git lfs post-checkout' "${0%/*}/post-checkout"; then
	git lfs @EVENT@ "$@"
fi
