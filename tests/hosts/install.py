"""Install the pinned agent hosts: `python -m tests.hosts.install`."""

import subprocess

from tests.support.sandbox import TOOLS_DIRECTORY

# Pinned, because the hosts' hook and transcript formats change between releases.
PACKAGES = ["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4", "opencode-ai@1.19.5"]


def get_hosts_directory():
    return TOOLS_DIRECTORY.resolve() / "hosts"


def find_binary(pattern):
    """Return the native binary that matches `pattern` under node_modules."""
    matches = sorted(get_hosts_directory().glob(f"node_modules/{pattern}"), key=lambda path: len(str(path)))
    if not matches:
        raise FileNotFoundError(f"no {pattern}; run `python -m tests.hosts.install` first")
    return matches[0]  # Variants for musl or older processors have longer names.


def main():
    directory = get_hosts_directory()
    directory.mkdir(parents=True, exist_ok=True)
    # The platform packages contain prebuilt binaries, so no install script needs to run.
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"]
    subprocess.run(["npm", "install", "--prefix", directory, *options, *PACKAGES], check=True)


if __name__ == "__main__":
    main()
