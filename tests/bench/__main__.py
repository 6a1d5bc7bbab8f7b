"""Install the wheel and its peers, time them alternately, and print the speed table."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from tests.bench import all_commands
from tests.bench.environment import BenchEnvironment
from tests.bench.targets import GROUPS, SpeedTargets


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--rounds", type=int, default=15, choices=range(1, 51), metavar="1..50")
    parser.add_argument("--sweep", action="store_true", help="then time every command and tool")
    options = parser.parse_args()
    if unknown_groups := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown_groups)}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        bench = BenchEnvironment(Path(root).resolve())
        bench.install()
        print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores; {bench.format_versions()}")
        print("\n| Work | Ours | Against | Theirs | Ratio | Target | |\n" + "|---" * 7 + "|")
        targets = SpeedTargets(bench, options.rounds)
        for group in options.groups or GROUPS:
            for row in getattr(targets, f"measure_{group}")():
                verdict = "met" if row.ratio <= row.max_ratio else "**missed**"
                print(
                    f"| {row.label} | {row.measurement:.1f} {row.unit} | {row.baseline_label} "
                    f"| {row.baseline:.1f} {row.unit} | {row.ratio:.2f} | {row.max_ratio:.2f} "
                    f"| {verdict} |",
                    flush=True,
                )
        if options.sweep:
            print(*all_commands.iter_table_lines(targets), sep="\n")


if __name__ == "__main__":
    main()
