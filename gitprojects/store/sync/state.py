"""The name and keys of the local sync state."""

SYNC_STATE = "sync"
PUSHING_KEY = "pushing"  # the commit of a push, until its outcome is known
RENAMING_KEY = "renaming"  # the id of a stream whose local state may already have its new id
PRUNE_PENDING_KEY = "prune_pending"  # purged revisions still have objects in the history
