import json
import subprocess
import sys

import polars as pl
import pytest


def run(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", "unsmudge", *map(str, arguments)], cwd=cwd, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = run("demo", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "unsmudge-demo" / "table", done.stdout


def test_the_demo_writes_everything_and_says_what_to_do_next(demo):
    folder, printed = demo
    assert {"cleaned.csv", "findings.csv", "summary.json", "model.safetensors"} <= {
        path.name for path in (folder / "results").iterdir()
    }
    findings, lines = (
        pl.read_csv(folder / "results" / "findings.csv", infer_schema=False),
        (folder / "orders.csv").read_text().split("\n"),
    )
    assert all(
        value in lines[int(line) - 1]
        for line, value in findings.filter(pl.col("cause") == "typo")["line", "value"].rows()
    )
    assert f"{len(findings)} findings" in printed and "Next:" in printed
    assert "--rule 'total = quantity * price'" in printed and (findings["applied"] == "true").sum() > 50
    assert "Right cells that were changed: 0." in printed


def test_fail_above_writes_all_output_and_then_fails(demo, tmp_path):
    check = "clean", "new.csv", "--using", demo[0] / "results" / "model.safetensors", "--fail-above", "20%"
    new = pl.read_csv(demo[0] / "orders.csv", infer_schema=False)[:300]
    new.write_csv(tmp_path / "new.csv")
    assert run(*check, cwd=tmp_path).returncode == 0
    new.with_columns(days=None).write_csv(tmp_path / "new.csv")
    done = run(*check, cwd=tmp_path)
    assert done.returncode == 1
    assert "'days' has gone blank" in done.stdout
    assert json.loads((tmp_path / "new.unsmudge" / "summary.json").read_text())["drift"]["blank_columns"] == ["days"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["absent.csv"], "absent.csv: no such file"),
        (["empty.csv"], "empty.csv is empty"),
        (["short.csv"], "too few to learn from"),
        (["short.csv", "-o", "empty.csv/out"], "Cannot write to"),
        (["short.csv", "--using", "empty.csv"], "not a model file"),
        (["short.csv", "--as", "a"], "NAME=VALUE"),
        (["short.csv", "--fail-above", "5"], "from 0 to 1"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(tmp_path, arguments, says):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "short.csv").write_text("a,b\n1,2\n")
    done = run("clean", *arguments, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert says in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.csv", "short.csv"]


def test_help_loads_no_heavy_library():
    code = "import sys, unsmudge.cli; print(sorted({'jax', 'polars', 'numpy', 'sklearn', 'rich'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_an_unexpected_failure_exits_with_3(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n" + "1,2\n" * 30)
    code = "import unsmudge.cli, unsmudge.tables.fitting as f; f.fit = None; unsmudge.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "clean", "in.csv"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3 and "failed unexpectedly" in done.stderr and "Traceback" in done.stderr


def test_a_table_waits_for_no_library_that_only_other_jobs_need(tmp_path):
    (tmp_path / "in.csv").write_text("size,weight\n" + "".join(f"{'SML'[n % 3]},{n % 17}.5\n" for n in range(60)))
    script = "import sys, unsmudge; unsmudge.clean('in.csv', output='out'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "unsmudge.models.masked.model" in imported and not {"jax", "PIL", "sklearn"} & {*imported}
