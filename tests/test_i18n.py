"""The catalogs are complete, and user-facing output is translated through them."""

import gettext
import io
import json
import re
import textwrap
import zipfile
from pathlib import Path

import pytest
from babel.messages.catalog import Catalog

from gitprojects import i18n
from gitprojects.agents.mcp.calls import list_all_tools
from gitprojects.agents.mcp.server import _build_tool_definition
from gitprojects.core.manual_entries import add_entry
from gitprojects.core.model.labels import translate_entry_type, translate_phase
from gitprojects.core.plans.edit import create_plan
from gitprojects.core.tasks.phase import NO_PHASE, PHASE_KINDS
from gitprojects.notices import format_error, format_hint, format_warning
from gitprojects.store.entry import ENTRY_TYPES
from gitprojects.text import measure_width
from tests import translations
from tests.agents.test_mcp import ToolClient
from tests.support.forked import ForkingDirectory
from tests.support.replay import ClaudeSender
from tests.support.untranslated_strings import find_untranslated_strings
from tests.translations import COMMAND, TRANSLATED_LANGUAGES

# Words that are never translated: commands, and the names of files, tools and fields.
UNTRANSLATED_WORDS = {
    *("git", "projects", "tasks", "md", "main", "worklog", "append", "read", "time", "shift"),
    *("stored", "notes", "scope", "id", "resolves"),
}


def find_english_words(text):
    text = re.sub(r"\b[0-9a-f]{12}\b", "", text)  # entry ids
    prose = re.sub(r'(?m)^[0-9a-z]{7} | /\S+|`\w+`|(status )?"\w+"', "", text)  # ids and names
    return set(re.findall("[a-z]{2,}", prose.lower())) - UNTRANSLATED_WORDS


@pytest.fixture(scope="module")
def template():
    return translations.extract_messages()


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_catalog_is_complete_and_compiled(language, template):
    catalog = translations.read_catalog(language)
    problems = translations.find_catalog_problems(catalog, template)
    assert not problems, "\n".join([f"run '{COMMAND}', and translate what it lists:", *problems])

    committed_messages, compiled_messages = (
        {**gettext.GNUTranslations(io.BytesIO(data))._catalog, "": "the header"}
        for data in (
            translations.get_catalog_file(language, "mo").read_bytes(),
            translations.compile_catalog(language),
        )
    )
    assert committed_messages == compiled_messages, f"the .mo file is out of date; run '{COMMAND}'"

    for message in catalog:
        if isinstance(message.id, str) and message.id:
            for literal in re.findall(r"'git [^']+'|(?<![\w-])--[a-z-]+", message.id):
                assert literal in message.string, message.id


def test_all_errors_and_notices_are_marked_for_translation():
    paths = translations.PACKAGE_ROOT.rglob("*.py")
    problems = find_untranslated_strings({str(path): path.read_text() for path in paths})
    assert not problems, "\n".join(["pass these through _() when they are used:", *problems])


def test_checker_detects_each_kind_of_unmarked_string():
    code = """\
        IMPORT_TIME_TEXT = _("too early")
        CONSTANT_TEXT = "a constant"
        class SampleError(ProjectsError):
            def __init__(self, name):
                super().__init__(f"no {name}", hint=_("marked, {x}").format(x=name))
        def raise_error(name):
            hint = "a variable" if name else CONSTANT_TEXT
            notices.post_warning(_("{what} failed").format(what="a fragment"))
            Problem("keyword", f"{name}: {hint}")
            raise SampleError("name it".upper())
    """
    problems = find_untranslated_strings({"a.py": textwrap.dedent(code)})
    assert sorted(int(problem.split(":")[1]) for problem in problems) == [1, 2, 5, 7, 8, 10]


def test_checker_reports_each_kind_of_catalog_problem():
    template, catalog = Catalog(), Catalog("ja")
    for message in ("absent", "empty", "fuzzy", "{a}", "{b}", "{c}", ("{n} day", "{n} days")):
        template.add(message)
    catalog.add("stale", "無")
    catalog.add("empty", "")
    catalog.add("fuzzy", "多分", flags=["fuzzy"])
    catalog.add("{a}", "{x}")
    catalog.add("{b}", "{b")
    catalog.add("{c}", "{c}個")
    catalog.add(("{n} day", "{n} days"), ("日",))
    assert translations.find_catalog_problems(catalog, template) == [
        "stale: 'stale'",
        "missing: 'absent'",
        "missing: 'empty'",
        "fuzzy: 'fuzzy'",
        "other {fields}: '{a}'",
        "other {fields}: '{b}'",
        "other {fields}: ('{n} day', '{n} days')",
    ]


def test_wheel_contains_catalogs(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    root = translations.PACKAGE_ROOT.parent
    (wheel,) = WheelBuilder(str(root)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        for language in TRANSLATED_LANGUAGES:
            path = translations.get_catalog_file(language, "mo")
            assert archive.read(str(path.relative_to(root))) == path.read_bytes()


@pytest.mark.parametrize(
    ("setting", "variables", "expected"),
    [
        ("auto", {"LANG": "ja_JP.UTF-8"}, "プロジェクト"),
        ("auto", {"LANG": "ja_JP.UTF-8", "LC_MESSAGES": "zh_CN.GBK"}, "專案"),
        ("auto", {"LANG": "ja", "LC_MESSAGES": "zh_TW", "LC_ALL": "C"}, "Project"),
        ("auto", {"LANG": "zh", "LC_MESSAGES": "", "LC_ALL": ""}, "專案"),
        ("auto", {"LANG": "de_DE.UTF-8", "LANGUAGE": "ja"}, "Project"),
        ("auto", {"LANG": "jam_JM"}, "Project"),
        ("en", {"LC_ALL": "ja_JP.UTF-8"}, "Project"),
        ("zh-TW", {"LC_ALL": "ja_JP.UTF-8"}, "專案"),
    ],
)
def test_language_is_selected_from_setting_and_locale(sandbox, setting, variables, expected):
    for name, value in variables.items():
        sandbox.setenv(name, value)
    i18n.set_language(setting)
    assert i18n._("Project") == expected


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_outputs_contain_no_english(repo, sandbox, language):
    repo.run_projects("init", "--name", "店", "--no-hooks")
    repo.write_file("tasks.md", "## 一\n- [ ] 1.1 甲\n- [ ] 1.2 乙\n- [ ] 1.3 丙\n")
    repo.run_git("config", "projects.language", language)
    repo.run_git("config", "projects.clock.style", "verbose")
    add_entry(repo.get_scope(), "decision", "丁", {"reason": "戊"})
    add_entry(repo.get_scope(), "stuck", "己", {"blocker": "庚", "next": "辛"})
    sandbox.advance_clock(minutes=3)
    commands = ("task done 1.1", "task start 1.2", "task list", "line", "recap", "status", "board")
    outputs = {command: repo.run_projects(*command.split()).stdout for command in commands}
    outputs["context"] = ClaudeSender(repo).start_session()
    outputs["tool"] = ToolClient(repo)("task", task_id="1.2", status="done")
    for name, text in outputs.items():
        assert "丙" in text or "乙" in text, name
        assert not find_english_words(text), name

    field_lines, entry_lines = (part.splitlines() for part in outputs["status"].split("\n\n"))
    for lines in (field_lines, entry_lines):
        assert len({measure_width(line[: line.rindex("  ")]) for line in lines if "█" not in line}) == 1


def assert_translated(text, add_prefix):
    assert text.startswith(add_prefix("")) and not add_prefix("").isascii(), text
    literal_pattern = r"'[^']*'|--[a-z-]+|\S*\w[/._]\w\S*"
    assert not find_english_words(re.sub(literal_pattern, "", text)) - {"id", *ENTRY_TYPES}, text


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_errors_are_translated_before_and_after_init(repo, language):
    repo = ForkingDirectory(repo.sandbox, repo.path)
    repo.run_git("config", "projects.language", language)
    i18n.set_language(language)
    assert_translated(repo.run_expecting_error("status"), format_error)
    repo.run_projects("init", "--name", "店", "--no-hooks")
    assert_translated(repo.run_expecting_error("task", "done", "1.1"), format_error)
    repo.write_file("tasks.md", "- [x] 1.1 甲\n- [ ] 1.2 乙\n")
    failing_commands = ("task done 9", "task start 1.1", "status --stream 無", "--project 無 status")
    usage_errors = ("task done", "task start 1 2", "task lst", "status --jsn", "line --width x", "stat")
    usage_errors += ("task -x", "log --s", "log add", "log add 無 無", "plan update", "status --json=1")
    usage_errors += ("line --width", "task start 1 2 3", "import opencode tasks.md")
    for command in (*failing_commands, *usage_errors):
        text = repo.run_expecting_error(*command.split(), code=1 if command in failing_commands else 2)
        assert_translated(text, format_error)
        assert f"\n{format_hint('')}" in text or command in ("status --json=1", "line --width")

    client = ToolClient(repo)
    assert_translated(client("task", fails=True, task_id="9", status="done"), format_error)
    error_text = client("plan_read", fails=True, plan="無")
    assert_translated(error_text, format_error)
    assert "plan_list" in error_text and "git projects" not in error_text

    repo.run_git("config", "projects.display", "?")
    assert_translated(repo.run_projects("line").stderr.replace("on", "").replace("off", ""), format_warning)


@pytest.mark.parametrize(
    ("language", "terms"), [("ja", "フォルダ|次の一手"), ("zh-TW", "資料夾|脈絡|殼層|損壞|指令稿")]
)
def test_catalog_has_no_nonstandard_terms(language, terms):
    assert not re.findall(terms, translations.get_catalog_file(language, "po").read_text())


def test_commit_hook_output_is_translated(project):
    project.run_git("config", "projects.language", "ja")
    project.commit_file("tasks.md", "- [ ] 1.1 甲\n")
    stderr = project.run("git", "commit", "--allow-empty", "-m", "乙", "-m", "Task: 1.1 1.9").stderr
    assert "警告: tasks.md に '1.9'" in stderr and "チェックを含むコミット" in stderr
    assert not find_english_words(re.sub("'.*?'|[0-9a-f]{7}", "", stderr))


def test_cached_warning_uses_current_language(repo):
    repo = ForkingDirectory(repo.sandbox, repo.path)
    repo.run_projects("init", "--no-hooks")
    scope = repo.get_scope()
    entry, plan = add_entry(scope, "note", "甲", {}), create_plan(scope, "乙", "丙")
    for path in (scope.store.get_path(entry.path), plan.path):
        Path(path).write_text("---\n")
    scope.store.index.close()
    for language, expected in (("en", "has no closing"), ("ja", "を閉じる"), ("zh-TW", "缺少結尾")):
        repo.run_git("config", "projects.language", language)
        assert repo.run_projects("search", "甲").stderr.count(expected) == 2


def test_translation_adds_no_git_process_and_covers_line(repo):
    repo = ForkingDirectory(repo.sandbox, repo.path)
    repo.run_projects("init", "--name", "shop", "--no-hooks")
    repo.write_file("tasks.md", "- [ ] 1.1 甲\n")
    repo.run_projects("task", "start", "1.1")
    repo.run_git("config", "projects.language", "ja")
    trace_file = repo.path.parent / "trace"
    for command, exit_code in (("task done 9", 1), ("task done", 2), ("--project sho status", 0)):
        trace_file.write_text("")
        repo.run_projects(*command.split(), code=exit_code, env={"GIT_TRACE": str(trace_file)})
        assert trace_file.read_text().count("--show-scope") == 1, command

    line = repo.run_projects("line")
    assert "適用" in line.stdout and not line.stderr


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_user_text_and_json_are_not_translated(repo, language):
    repo.run_projects("init", "--name", "Project", "--no-hooks")
    repo.write_file("tasks.md", "- [ ] 1.1 Current\n")
    create_plan(repo.get_scope(), "Plan", "Tasks", select=True)
    add_entry(repo.get_scope(), "note", "just now {count}", {})
    repo.run_projects("task", "start", "1.1")
    english_status = repo.read_json("status")
    repo.run_git("config", "projects.language", language)
    assert repo.read_json("status") == english_status and english_status["phase"] == "apply"
    text = repo.run_projects("status").stdout
    assert all(f" {user_text}\n" in text for user_text in ("Project", "Plan", "Current", "now {count}"))


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_keywords_are_translated_and_tool_schemas_fit_size_limit(language):
    i18n.set_language(language)
    labels = [
        *map(translate_entry_type, ENTRY_TYPES),
        *(translate_phase(kind) for kind in PHASE_KINDS if kind != NO_PHASE),
    ]
    assert not any(label.isascii() for label in labels)

    options = {"mode": "json", "by_alias": True, "exclude_none": True}
    definitions = [_build_tool_definition(tool).model_dump(**options) for tool in list_all_tools()]
    assert not any(definition["description"].isascii() for definition in definitions)
    assert len(json.dumps(definitions, ensure_ascii=False)) < 8000
