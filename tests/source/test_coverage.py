"""Which changed lines ran, by real gcc and gcov, and what that means for a review's verdict."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from pgtla import processes
from pgtla.areas import server_areas
from pgtla.areas.interface import ServerArea
from pgtla.cli.review import command
from pgtla.hunt.merging import merge
from pgtla.patches.changed_code import ChangedCode
from pgtla.patches.coverage import Coverage
from pgtla.patches.evidence import Evidence, Observed, watched
from pgtla.patches.patch import Patch
from pgtla.postgres.clusters import sandbox
from pgtla.postgres.source.footprints import Footprints, Watchlist

MAIN, HEADER = "src/backend/main.c", "src/include/sizes.h"
FILES = {
    HEADER: """\
#define SIZE 1
#define TWICE (2 * SIZE)
#define RARE 5
typedef struct { int width; } Shape;
static inline int
used_inline(void)
{
\treturn 10;
}
static inline int
unused_inline(void)
{
\treturn 11;
}
""",
    MAIN: """\
#include <stdlib.h>
#include <unistd.h>
#include "sizes.h"
static int limit = 20;
int
unreached(void)
{
\treturn 30 + RARE;
}
static int
add(int a, int b)
{
\treturn a + b;
}
int
main(int argc, char **argv)
{
\tint total = used_inline() + TWICE; /* The start. */
\tshort spare;

\ttotal += add(limit,
\t\t\t\t 40);
\tif (total < 0)
\t{
\t\ttotal = 50;
\t\ttotal = 51;
\t}
\ttotal++;
#ifdef WIN32
\ttotal = 60;
#endif
\ttotal--;
\tif (argc > 1 && argv[1][0] == 'a')
\t\tabort();
\tif (argc > 1)
\t\t_exit(2);
\treturn 0;
}
""",
}


@pytest.fixture
def source(source):
    for name, text in FILES.items():
        source.write(name, text)
    return source


def serve(box, *arguments):
    options = box.process_options(**box.server_variables)
    return processes.run([box.install.program("postgres"), *arguments], **options)


def coverage(source, patches, run=serve):
    """Each server runs one schedule, and passes it."""
    patch = Patch.applied(source.root, patches)
    code, observed = ChangedCode.of(patch), []
    base, patched = patch.build(1, print, code.counted_files, rewrites=code.rewrites)
    for install, nearness in ((patched, code.nearness), (base, code.base_nearness)):
        watchlist, seen = watched(install, nearness)
        with sandbox(install) as box, seen.counts.counting(box):
            footprints = Footprints(box, watchlist)
            run(box)
            seen.add(footprints.take())
        observed.append(seen)
    return Coverage.of(code, Evidence(*observed))


def unobserved(source, patches):
    code = ChangedCode.of(Patch.applied(source.root, patches))
    return Coverage.of(code, Evidence(Observed(), Observed()))


def summary(lines):
    not_run = {function.name: numbers for function, numbers in lines.not_run}
    return lines.ran, not_run, [function.name for function in lines.never_ran]


def test_each_kind_of_change(source):
    """One after another on one build folder, so no counting may outlast its patch."""
    for file, old, new, expected in [
        (MAIN, "30", "31", (0, {"unreached": [8]}, ["unreached"])),
        (MAIN, "= 50", "= 52", (0, {"main": [25]}, [])),
        (MAIN, "40", "41", (1, {}, [])),
        (MAIN, "short", "long", (1, {}, [])),
        (MAIN, "60", "61", (0, {"main": [30]}, [])),
        (MAIN, "= 20", "= 21", (1, {}, [])),
        (HEADER, "10", "12", (1, {}, [])),
        (HEADER, "11", "12", (0, {"unused_inline": [13]}, ["unused_inline"])),
        (HEADER, "SIZE 1", "SIZE 2", (1, {}, [])),
        (HEADER, "RARE 5", "RARE 6", (0, {"RARE": [3]}, ["RARE"])),
    ]:
        found = coverage(source, [source.patch(file, old, new)])
        assert summary(found.patched) == expected, (old, new)
        assert bool(found.problems()) == (not found.patched.ran), (old, new)


RUNNING = """\
static struct { unsigned is_set:1; int level; } state;
#define Assert(condition) do { if (!(condition)) __builtin_trap(); } while (0)
#define note(what, value) do { if (argc > 0) state.level = value + 1; } while (0)
int
main(int argc, char **argv)
{
\tfor (int i = 0; i < 4; i++)
\t{
\t\tif (i > 0 &&
\t\t\targc < 9 &&
\t\t\ti != 2)
\t\t\tstate.level++;
\t\tif (i == 3)
\t\t\tbreak;
\t}
\tint zero = 0;
\tint none = 0;
\tif (argc)
\t\tnote(&state, /* It goes on. */
\t\t\tzero);
\telse
\t\tnote(0, 1);
\tstate.is_set = 0;
\tstate.level = 0;
\treturn state.level + state.is_set;
}
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("\t\t\targc < 9 &&\n", "", "`argc < 9` in `if (i > 0 && argc < 9 && i != 2)` never came"),
        (" &&\n\t\t\ti != 2", "", None),
        ("\t\tif (i == 3)\n\t\t\tbreak;\n", "", None),
        ("i > 0", "i != 0", "`i > 0` and `i != 0` never disagreed"),
        ("i != 2", "i < 2", None),
        ("\tstate.is_set = 0;\n", "", "`state.is_set = 0` never changed the value"),
        ("\tstate.level = 0;\n", "", None),
        ("\tzero);", "\tnone);", "`zero` and `none` never differed"),
        ("\tzero);", "\t0);", "`zero` and `0` never differed"),
        ("\tzero);", "\targc);", None),
        ("\tif (argc)\n", "\tAssert(argc);\n\tif (argc)\n", "`Assert(argc)` never failed"),
    ],
)
def test_removed_code_must_have_made_a_difference_on_the_base(source, old, new, told):
    source.write(MAIN, RUNNING)
    problems = coverage(source, [source.patch(MAIN, old, new)]).problems()
    assert [told and told in problem for problem in problems] == [True] * bool(told), problems


def test_new_file(source):
    patches = [
        source.patch("src/backend/new.c", "", "int\nfresh(void)\n{\n\treturn 1;\n}\n"),
        source.patch("Makefile", "SERVER =", "SERVER = src/backend/new.o"),
        source.patch(MAIN, "total++", "total += 2"),
    ]
    found = coverage(source, patches)
    assert summary(found.patched) == (1, {"fresh": [1, 2, 4]}, ["fresh"])
    assert found.lines() == [
        "Coverage: 1 of 4 changed lines of code ran.",
        "These lines of the patched source did not:",
        "  src/backend/new.c",
        "    fresh: 1-2, 4 (never ran)",
        "Not measured: declarations and what is not C, in",
        "  Makefile",
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "is_enough"),
    [
        (MAIN, "The start", "The beginning", True),
        (MAIN, "limit,\n\t\t\t\t 40", "limit, 40", True),
        ("doc/manual.txt", "How", "When", True),
        ("src/test/modules/t.c", "", "int\ntry(void)\n{\n\treturn 1;\n}\n", True),
        ("contrib/test_decoding/sql/new.sql", "", "SELECT 1;\n", True),
        (HEADER, "int width", "long width", False),
        ("src/include/catalog/pg_proc.dat", "", "{ oid => 1 }\n", False),
    ],
)
def test_change_without_lines_to_run(source, file, old, new, is_enough):
    found = unobserved(source, [source.patch(file, old, new)])
    assert (found.patched.changed_lines, not found.problems()) == (0, is_enough)


def test_says_which_code_was_not_built(source):
    function = "int\nfresh(void)\n{\n\treturn 1;\n}\n"
    names = ("contrib/new/new.c", "src/test/modules/new/test.c")
    found = unobserved(source, [source.patch(name, "", function) for name in names])
    assert found.problems() == ["fresh in contrib/new/new.c was not built"]
    assert found.lines()[-2:] == ["Not built, so not even compiled:", f"  {names[1]}"]


def test_counts_are_those_of_the_servers_however_they_end(source, monkeypatch):
    patches = [source.patch(MAIN, "total++", "total += 2")]
    for ending, code in [("immediate", 2), ("assertion", -6)]:
        ended = []
        found = coverage(source, patches, lambda box: ended.append(serve(box, ending)))  # noqa: B023
        assert (found.patched.ran, ended[0].returncode) == (1, code)
    # As initdb runs it. Nor is anything left from the runs above.
    assert coverage(source, patches, lambda box: box.cluster("c").run("postgres")).patched.ran == 0
    monkeypatch.setenv("GCOV", "false")
    assert "gcov failed" in coverage(source, patches).problems()[0]


def test_footprint_has_the_branches_of_one_run_by_their_nearness(source):
    patch = Patch.applied(source.root, [source.patch(MAIN, "_exit(2)", "_exit(3)")])
    code = ChangedCode.of(patch)
    install = patch.build(1, print, code.counted_files)[1]
    with sandbox(install) as box:
        footprints, taken = Footprints(box, Watchlist.of(install, code.nearness)), []
        for arguments in ([], ["changed"], []):
            serve(box, *arguments)
            taken.append(footprints.take())
        assert footprints.take() == {}
    assert taken[0] == taken[2] and min(taken[0].values()) < 0.1
    assert max(near for branch, near in taken[1].items() if branch not in taken[0]) > 0.7


@pytest.fixture
def review(source, monkeypatch):
    """Runs the command, with areas whose one schedule runs the miniature server."""
    hunter = SimpleNamespace(
        HANG_SECONDS=60,
        PREFERS_MEMORY=False,
        draw=lambda seed, batch, stop: [SimpleNamespace(size=batch, features=frozenset())],
        runner=lambda box: lambda schedule: serve(box, *"x" * schedule.size) and [],
        scenario=str,
    )
    for area in server_areas().values():
        monkeypatch.setattr(area, "hunter", lambda: hunter)
        for method in ("draw", "breeder", "disturber"):
            monkeypatch.setattr(type(area), method, getattr(ServerArea, method))

    monkeypatch.setattr("pgtla.cli.review.known_claims", lambda touched: [])

    def run(patches, *options):
        chosen = ["--patch", *patches] if patches else []
        arguments = ["--source", source.root, *chosen, "--batches", 1, "-j2", "--json", *options]
        ended = CliRunner().invoke(
            command, [*map(str, arguments)], standalone_mode=False, catch_exceptions=False
        )
        return ended.return_value, json.loads(ended.stdout)

    return run


def test_each_gap_is_told_with_its_server(source, review):
    guard = "\tif (total < 0)\n\t{\n\t\ttotal = 50;\n\t\ttotal = 51;\n\t}\n"
    code, result = review([source.patch(MAIN, "30", "31"), source.patch(MAIN, guard, "")])
    assert code == 3
    assert result["problems"] == [
        f"unreached in {MAIN} never ran; --scenario can reach it",
        "in main (main.c:23 of the base), the branch under `if (total < 0)` was never taken; "
        "--scenario can reach it",
    ]
    assert result["coverage"]["base"]["not_run"][0] == {
        "file": MAIN,
        "function": "main",
        "lines": [25, 26],
    }
    assert [each["need"] for each in result["coverage"]["missing"]] == ["entered", "taken"]


def test_what_ran_only_at_start_up_is_no_evidence(source, review):
    def runner(box):
        serve(box, "start-up")
        return lambda schedule: serve(box) and []

    server_areas()["decoding"].hunter().runner = runner
    patches = [source.patch(MAIN, "_exit(2)", "_exit(3)"), source.patch(MAIN, "40", "41")]
    [problem] = review(patches, "--area", "decoding")[1]["problems"]
    assert "`_exit(3)` ran only at start-up" in problem


def test_shards_that_each_see_one_way_of_a_condition_merge_to_clean(source, review, tmp_path):
    patches = [source.patch(MAIN, "if (argc > 1)", "if (2 <= argc)")]
    shards = [tmp_path / "first", tmp_path / "second"]
    for number, folder in enumerate(shards, 1):
        assert review(patches, "--area", "smgr", "--shard", f"{number}/2", "-o", folder)[0] == 3
    assert merge(shards).verdict == "clean"


def test_shards_that_each_miss_a_function_merge_to_clean(source, review, tmp_path):
    """Only the second shard's schedule gives the server an argument."""
    source.edit(MAIN, "\ttotal++;", "\ttotal += argc > 1 ? unreached() : unused_inline();")
    patches = [source.patch(MAIN, "30", "31"), source.patch(HEADER, "11", "12")]
    shards = [tmp_path / "first", tmp_path / "second"]
    for number, folder in enumerate(shards, 1):
        code, result = review(patches, "--shard", f"{number}/2", "-o", folder)
        assert (code, result["coverage"]["ran"]) == (3, 1)
        assert "never ran in this shard;" in result["problems"][0]
    merged = merge(shards)
    assert (merged.verdict, merged.coverage.patched.ran, merged.schedules) == (
        "clean",
        2,
        2 * len(server_areas()),
    )


def test_review_names_its_commits_and_installs(source, review):
    def git(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
        return subprocess.check_output(command, cwd=source.root, text=True).strip()

    git("init", "-q"), git("add", "."), git("commit", "-qm", "Base")
    base = git("rev-parse", "HEAD")
    assert review([source.patch(MAIN, "40", "41")])[1]["base"]["commit"] == base
    source.edit(MAIN, "40", "41")
    assert review([source.patch(MAIN, "41", "42")])[1]["base"]["commit"] is None
    git("commit", "-qam", "Head")
    head = git("rev-parse", "HEAD")

    code, result = review([], "--range", "HEAD^..HEAD")
    assert (code, result["base"]["commit"], result["patched"]["commit"]) == (0, base, head)
    text, reply = (Path(result[key]).read_text() for key in ("review", "reply"))
    assert f"{base[:10]}..{head[:10]}" in reply and str(source.scratch) not in reply
    for prefix in (result["base"]["prefix"], result["patched"]["prefix"]):
        assert prefix in text and Path(prefix, "bin/postgres").is_file()


def test_touched_area_that_is_left_out_is_inconclusive(source, review):
    source.edit(MAIN, "total++", "extern int SnapBuildCommitTxn(void); SnapBuildCommitTxn()")
    code, result = review([source.patch(source.snapbuild, "xid +", "xid -")], "--area", "smgr")
    assert code == 3
    assert result["problems"][0] == "decoding: the patch touches it, and --area leaves it out"
    [problem, *_] = review([source.patch(source.snapbuild, "xid +", "xid -")])[1]["problems"]
    assert problem.startswith("decoding: the patch touches it, and only 1 of its schedules ran")
