"""Generators of worst-case parser input of approximately `size` characters."""


def repeat_text(fragment, prefix="", suffix=""):
    return lambda size: prefix + fragment * (size // len(fragment)) + suffix


def repeat_numbered(fragment, prefix="", suffix=""):
    """Return a generator that repeats `fragment`, replacing `{0}` with a six-digit counter."""

    def generate_text(size):
        count = size // len(fragment.format(100_000))
        return prefix + "".join(fragment.format(100_000 + index) for index in range(count)) + suffix

    return generate_text


def concat_generators(first, second):
    return lambda size: first(size // 2) + second(size // 2)


def generate_shrinking_fences(size):
    """Return code fences of decreasing length, so that none closes an earlier one."""
    return "".join(f"{'`' * length}\n" for length in range(int((2 * size) ** 0.5), 2, -1))


# Inputs for every text parser.
TEXT_INPUTS = {
    "one word": repeat_text("a"),
    "one line": repeat_text("1. *`[ "),
    "tiny lines": repeat_text("a\n"),
    "blank lines": repeat_text(" \n", "a", "b"),
    "carriage returns": repeat_text("a\r"),
    "spaces": repeat_text(" ", "a <", "b"),
    "open brackets": repeat_text("[", "a "),
    "open links": repeat_text("[a]("),
    "backticks": repeat_text("`", "", " `"),
    "open fences": repeat_text("```a\n"),
    "shrinking fences": generate_shrinking_fences,
    "open comments": repeat_text("a <!-- ` "),
    "lines of open comments": repeat_text("<!--\n"),
    "deep quotes": repeat_text("> - "),
    "a few lines in turn": lambda size: "".join(f"{n % 150:03}\n" for n in range(size // 4)),
    "rules": repeat_text("---\n"),
    "dashes": repeat_text("a-"),
    "digits": repeat_text("1."),
    "escape codes": repeat_text("\x1b["),
    "wide characters": repeat_text("認証"),
    "combining marks": repeat_text("\u0315\u0300", "a"),
}
TASK_INPUTS = {
    "many tasks": repeat_numbered("- [ ] 1.{0} Step\n"),
    "tasks of one title": repeat_text("- [ ] Same\n"),
    "tasks of one id": repeat_numbered("- [ ] 1.1 Step {0}\n"),
    "many sections": repeat_numbered("# {0}\n- [ ] Step\n"),
    "a long heading": concat_generators(repeat_text("a", "# ", "\n"), repeat_numbered("- [ ] 1.{0} Step\n")),
    "an open box": repeat_text(" ", "- ["),
}
HEADER_INPUTS = {
    "many keys": repeat_numbered("k{0}: v\n"),
    "a long list": repeat_text("- v\n", "a:\n"),
    "a list on one line": repeat_text("v, ", "a: [", "]\n"),
    "a long scalar": repeat_text("v ", "a: ", "\n"),
    "a folded scalar": repeat_text(" v\n\n", "a: v\n"),
    "a block": repeat_text("  v\n", "a: |\n"),
    "escapes": repeat_text("\\n", 'a: "', '"\n'),
    "an open quote": repeat_text("v\n", 'a: "'),
    "comments": repeat_text("# v\n", "a: v\n", "b: v\n"),
    "blank lines": repeat_text("\n", "a: v\n", "b: v\n"),
    "a long key": concat_generators(repeat_text("k", "? ", "\n"), repeat_text("  v\n", ": |\n")),
    "deepest nesting": repeat_numbered("k{0}: " + "[" * 19 + "]" * 19 + "\n"),
    "many anchors": repeat_numbered("k{0}: &a{0} v\nl{0}: *a{0}\n"),
    "many aliases": repeat_text("- *a\n", "a: &a [v]\nb:\n"),
    "merges": repeat_numbered("k{0}: {{<<: *a}}\n", "a: &a {b: v}\n"),
    "merges in one": concat_generators(
        repeat_numbered("k{0}: &a{0} {{b{0}: v}}\n"), repeat_numbered("- *a{0}\n", "<<:\n")
    ),
    "directives": repeat_numbered("%TAG !a{0}! b\n", "", "--- \t{}\n"),
}
