"""Find user-facing strings that do not pass through gettext."""

import ast
import re

_GETTEXT_FUNCTIONS = {"_", "ngettext", "pgettext"}
# Callables, other than error classes, that display their arguments to the user.
_OUTPUT_SINKS = {
    *("post_warning", "post_info", "post_progress", "format_error", "format_warning", "format_hint"),
    *("print_stderr", "print_hint", "CommandHint", "require_confirmation"),
    *("RemovalBlocker", "Problem", "HookStatus", "ProgressCounter"),
}
_PROSE_PATTERN = re.compile(r"[A-Za-z]{2}[,:;]? | [a-z]{2}")  # a lone word may be a keyword
_COMMAND_PREFIXES = ("git projects ", "git -C ", "bisect ")  # commands are never translated
_COMMAND_FIELDS = {"command", "commands"}  # format fields whose values are shell commands


def find_untranslated_strings(sources):
    """Return one line for each problem in `sources`, which maps file names to code."""
    trees = {name: ast.parse(code) for name, code in sources.items()}
    error_classes = _find_error_classes(trees.values())
    return sorted(
        {
            f"{name}:{node.lineno}: {problem}"
            for name, tree in trees.items()
            for node, problem in _iter_problems(tree, error_classes, {}, is_at_import=True)
        }
    )


def _find_error_classes(trees):
    classes = [node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    error_classes = {"ProjectsError"}
    while subclasses := {c.name for c in classes if error_classes & set(map(_get_node_name, c.bases))} - error_classes:
        error_classes |= subclasses
    return error_classes


def _iter_problems(scope, sinks, outer_values, *, is_at_import):
    nodes = list(_iter_scope_nodes(scope))
    values = outer_values | _collect_assignments(nodes)
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            class_sinks = sinks | {"__init__"} if node.name in sinks else sinks
            yield from _iter_problems(node, class_sinks, values, is_at_import=is_at_import)
        elif isinstance(node, _SCOPE_NODES):
            yield from _iter_problems(node, sinks, values, is_at_import=False)
        elif isinstance(node, ast.Call) and _get_node_name(node.func) in _GETTEXT_FUNCTIONS and is_at_import:
            yield node, "translated at import, before the language is known"
        elif isinstance(node, ast.Call) and _get_node_name(node.func) in sinks | _OUTPUT_SINKS:
            for text in _iter_literals(node, values):
                if _PROSE_PATTERN.search(text.value) and not text.value.startswith(_COMMAND_PREFIXES):
                    yield text, f"unmarked: {text.value!r}"


_SCOPE_NODES = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def _iter_scope_nodes(scope):
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, _SCOPE_NODES):
            yield from _iter_scope_nodes(child)


def _collect_assignments(nodes):
    values = {}
    for node in nodes:
        for target in node.targets if isinstance(node, ast.Assign) else ():
            if isinstance(target, ast.Name):
                values.setdefault(target.id, []).append(node.value)
    return values


def _iter_literals(node, values):
    """Yield the string literals in `node` that are outside gettext calls, resolving variables through `values`."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    elif isinstance(node, ast.Name):
        other_values = {name: value for name, value in values.items() if name != node.id}
        for value in values.get(node.id, ()):
            if not isinstance(value, ast.Call) or _get_node_name(value.func) == "format":
                yield from _iter_literals(value, other_values)
    elif isinstance(node, ast.Call) and _get_node_name(node.func) == "CommandHint":
        for child in (node.args[0], *node.keywords):  # the other arguments are the command
            yield from _iter_literals(child, values)
    elif isinstance(node, ast.keyword) and node.arg in _COMMAND_FIELDS:
        return
    elif not (isinstance(node, ast.Call) and _get_node_name(node.func) in _GETTEXT_FUNCTIONS):
        for child in ast.iter_child_nodes(node):
            yield from _iter_literals(child, values)


def _get_node_name(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)
