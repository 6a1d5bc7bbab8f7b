"""The `--sweep` commands that need setup. They run last, because they modify the project."""

from datetime import UTC, datetime

from tests.bench import datasets
from tests.bench.targets import build_projects_job
from tests.support.opencode_logs import OpenCodeStore

IMPORTED_ENTRY_COUNT = 100  # per round
COMMANDS = """
    log show ENTRY; log remove ENTRY --yes; plan edit Rollout --reason Longer; stream unpin add-auth
    stream adopt --all; stream merge landed{n} --yes; session new claude; session resume
    session clear; agent install claude; agent uninstall claude; hooks uninstall; hooks install
    project list; project rename NAME; project pin; project unpin; project pause; project resume
    project archive NAME; project restore NAME; project delete SMALL --yes; import opencode LOGS
    shell-init bash; demo
"""


def build_jobs(bench, worktree, lines):
    main, store_directory = worktree.parents[1], datasets.get_store_directory(bench, worktree)
    source_store = OpenCodeStore(None, bench.root / f"{main.name}-logs")
    placeholders = {"NAME": main.name, "SMALL": main.name + "-gone{n}", "ENTRY": "feedfacecaf{n}"}
    placeholders["LOGS"] = str(source_store.path)

    def write_entry(round_index):
        now = datetime.now(UTC)
        datasets.write_file(
            store_directory / f"streams/add-auth/worklog/{now:%Y-%m}/{round_index}.md",
            f"---\nid: feedfacecaf{round_index}\ntime: {now.isoformat()}\ntype: note\nsummary: A\n---\n",
        )

    def add_unmanaged_worktree(round_index):
        bench.run(main, "git", "worktree", "add", f".worktrees/stray{round_index}")

    def create_mergeable_stream(round_index):
        bench.run_projects(main, "stream", "new", f"landed{round_index}")
        directory = main / f".worktrees/landed{round_index}"
        datasets.write_file(directory / "src/part0/module2.py", f"VALUE = 'landed {round_index}'\n")
        bench.run(directory, "git", "commit", "-am", "Land")

    def create_archived_project(round_index):
        directory = datasets.create_repository(bench, f"{main.name}-gone{round_index}", files=1)
        bench.run_projects(directory, "init")
        bench.run_projects(directory, "project", "archive", directory.name)

    def append_import_entries(round_index):
        source_store.write_record("registry.json", projects={})
        source_store.write_record(f"{main.name}--e828/project.json", name=main.name, root=str(main))
        for index in range(IMPORTED_ENTRY_COUNT):
            source_store.append_entry(f"{main.name}--e828", round_index, "note", f"Note {round_index}.{index}")

    setup_functions = {
        "log show": write_entry,
        "stream unpin": lambda _: bench.run_projects(worktree, "stream", "pin", "add-auth"),
        "stream adopt": add_unmanaged_worktree,
        "stream merge": create_mergeable_stream,
        "project delete": create_archived_project,
        "import opencode": append_import_entries,
    }
    return {
        line: build_projects_job(
            worktree,
            " ".join(placeholders.get(token, token) for token in line.split()),
            setup=setup_functions.get(" ".join(line.split()[:2])),
        )
        for line in lines
    }
