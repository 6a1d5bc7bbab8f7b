"""Creation of the demo's repository and commits."""

from gitprojects.git.run import run_git

_IDENTITY = ("-c", "user.name=Demo", "-c", "user.email=demo@example.com")


def create_repository(directory: str) -> None:
    run_git(directory, "init", "--quiet", "--template=", "--initial-branch=main")


def commit_all_files(directory: str, message: str, timestamp: str) -> None:
    run_git(directory, "add", "--all")
    date_env = {"GIT_AUTHOR_DATE": timestamp, "GIT_COMMITTER_DATE": timestamp}
    run_git(directory, *_IDENTITY, "-c", "maintenance.auto=false", "commit", "-qm", message, env=date_env)
