"""The board reports hooks that git does not run."""

from tests.support.board_driver import async_test, open_board


@async_test
async def test_new_project_warns_about_disabled_hooks(project, sandbox):
    other_repo = sandbox.create_directory("other")
    other_repo.run_git("init")
    # Disables hook files, and the hooks that git 2.54 reads from the config.
    other_repo.run_git("config", "core.hooksPath", "/dev/null")
    other_repo.run_git("config", "hook.git-projects-post-commit.enabled", "false")
    async with open_board(project) as driver:
        await driver.press("N", expected="Type a path")
        await driver.submit_text(str(other_repo.path), expected=["Warning", "git does not run the post-commit"])
