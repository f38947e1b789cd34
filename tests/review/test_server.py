import json
import re
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from unsmudge import UnsmudgeError, clean
from unsmudge.recipe import Recipe, recipe_of
from unsmudge.review.server import listen
from unsmudge.review.session import Session


def ask(url, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def unsmudge(*arguments):
    return subprocess.run([sys.executable, "-m", "unsmudge", *map(str, arguments)], capture_output=True, text=True)


def test_only_its_own_page_with_the_token_is_answered(run, serve):
    url = serve(run)
    address = urlsplit(url)
    own, token = f"http://{address.netloc}", address.query
    assert address.hostname == "127.0.0.1" and ask(url, f"/?{token}")[0] == 200
    shown = json.loads(ask(url, f"/step?{token}", {"place": {"tab": "findings"}}, Origin=own)[1])
    accept = {"place": shown["place"], "revision": shown["revision"], "action": "accept"}
    refused = [
        ask(url, "/"),
        ask(url, "/picture?row=0&kind=before&size=small"),
        ask(url, f"/?{urlsplit(serve(run)).query}"),
        ask(url, f"/?{token}", Host=f"elsewhere.test:{address.port}"),
        ask(url, "/step?token=%C3%A9", accept, Origin=own),
        ask(url, f"/step?{token}", accept),
        ask(url, f"/step?{token}", accept, Origin="http://elsewhere.test"),
    ]
    assert all(status == 403 and "orders" not in text for status, text in refused)
    assert {ask(url, f"{path}?{token}")[0] for path in ("/findings.csv", "/../orders.csv", "/report.html")} == {404}
    assert ask(url, f"/step?{token}", {"place": 5}, Origin=own)[0] == 400
    assert not (run / "decisions.jsonl").exists()
    assert ask(url, f"/step?{token}", accept, Origin=own)[0] == 200 and (run / "decisions.jsonl").exists()


def test_it_listens_on_loopback_and_says_when_the_port_is_taken():
    with listen(0) as first:
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(UnsmudgeError, match=f"Port {port} is in use"):
            listen(port)


def test_a_folder_without_a_run_is_named_and_left_alone(tmp_path):
    done = unsmudge("review", tmp_path)
    assert done.returncode == 2 and f"{tmp_path} holds no run" in done.stderr and not list(tmp_path.iterdir())


def test_others_are_kept_out_until_the_review_ends(run, command):
    process, url = command(run)
    second = unsmudge("review", run, "--no-browser")
    assert second.returncode == 2 and "in use by another unsmudge" in second.stderr
    with pytest.raises(UnsmudgeError, match="in use"):
        clean(run.parent / "orders.csv", output=run)
    assert ask(url, "/")[0] == 403
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    done = unsmudge("apply", run)
    assert done.returncode == 0 and "no decisions yet" in done.stdout


def test_a_review_starts_from_the_edits_in_findings_csv(run):
    findings = run / "findings.csv"
    findings.write_text(re.sub(r"(,NO,.*?),false,", r"\1,true,", findings.read_text(), count=1))
    session = Session(run)
    assert session.ledger["decision"].drop_nulls().to_list() == ["accepted"]
    session.undo()
    session.write()
    assert not session.ledger["applied"].any()


def test_an_old_findings_csv_that_a_crash_left_in_place_reverts_nothing(run):
    session, old = Session(run), (run / "findings.csv").read_bytes()
    session.record(session.decision("accept", session.ledger[:1]))
    session.write()
    (run / "findings.csv").write_bytes(old)
    assert Session(run).ledger["applied"].sum() == 1


def test_a_decision_that_cannot_be_saved_does_not_count(run):
    session = Session(run)
    (run / "decisions.jsonl").mkdir()
    with pytest.raises(UnsmudgeError, match="not saved"):
        session.record(session.addition(Recipe.of(rules=["id unique"])), session.decision("accept", session.ledger[:1]))
    assert not session.ledger["applied"].any() and not session.can_undo and not recipe_of(run).rules


def test_a_row_labelled_clean_is_left_as_found_by_later_runs(run, by_text):
    session = Session(run)
    row = session.ledger.filter(value="NO")["row"][0]
    session.record(session.label("clean", row))
    cleaned = by_text(run.parent / "orders.csv", output=run).cleaned
    assert (cleaned["gift"] == "NO").arg_true().to_list() == [row]
