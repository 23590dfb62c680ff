"""Jobs whose results are too large to hold at once."""

import http.client
import json
import subprocess

import msgpack
import psutil
import pytest
import yaml
from cache import fill, names, path_of, sql, started, text_of
from lab import MB, until
from members import Cluster
from web import EVERYTHING, Api, file_auth

MINIONS = names("m", 240)
ODD = [None, 1.5, "", "yes", "a: b\n\n  c\n", {"k": [1, {"é": "x\ny"}], "empty": {}}, [], "\"quoted\" \x01"]


@pytest.fixture(scope="module")
def api(module_lab):
    master = module_lab.master(external_auth=file_auth(module_lab.root, {"admin": EVERYTHING}))
    made = Api(module_lab, master)
    made.master, path = started(master), path_of(master)
    fill(path, ["large"], MINIONS, 500_000)
    # The first result leaves no room for the others.
    fill(path, ["odd"], ["a"], 4 * MB - 2000)
    for number, result in enumerate(ODD * 4):
        sql(path, "INSERT INTO returns VALUES ('odd', ?, ?)", f"odd{number:02}", msgpack.packb({"return": result}))
    return made.start()


def odd_results():
    return {"a": text_of("a", 4 * MB - 2000)} | {f"odd{number:02}": result for number, result in enumerate(ODD * 4)}


def peak_of(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


@pytest.mark.once
def test_the_api_streams_a_job_that_no_message_could_hold(api):
    answer = json.loads(api.send("GET", "/jobs/large", "admin").body)
    assert answer["return"] == [{minion: text_of(minion, 500_000) for minion in MINIONS}]
    assert answer["info"][0]["Result"][MINIONS[-1]] == {"return": text_of(MINIONS[-1], 500_000), "retcode": 0}
    assert peak_of(psutil.Process(api.workers()["http"]["pid"])) < 80 * MB


@pytest.mark.parametrize(("accept", "load"), [("application/json", json.loads), ("application/x-yaml", None)])
def test_a_streamed_answer_is_the_same_data(api, accept, load):
    chunks = [{"client": "runner", "fun": f"jobs.{fun}", "jid": "odd"} for fun in ("lookup_jid", "print_job")]
    answer = api.send("POST", "/", "admin", chunks, {"Accept": accept})
    found, printed = (load(answer.body) if load else yaml.load(answer.body, yaml.CSafeLoader))["return"]
    assert answer.headers["Transfer-Encoding"] == "chunked"
    assert found == odd_results() == {minion: result["return"] for minion, result in printed["odd"]["Result"].items()}


def test_one_result_can_take_many_parts(api):
    result = "\x01" * 4 * MB
    fill(path_of(api.master), ["escaped"])
    sql(path_of(api.master), "INSERT INTO returns VALUES ('escaped', 'a', ?)", msgpack.packb({"return": result}))
    assert api.ask("admin", client="runner", fun="jobs.lookup_jid", jid="escaped").result == [{"a": result}]


def test_an_answer_is_seen_to_be_cut_short_if_its_job_expires(api):
    fill(path_of(api.master), ["brief"], MINIONS[:60], 500_000)
    with api.open("GET", "/jobs/brief", "admin") as response:
        response.read(1)
        sql(path_of(api.master), "DELETE FROM returns WHERE jid = 'brief'")
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()
    assert "no longer in the job cache" in api.logged() and api.metric("http", "failed_downloads") == 1


def test_a_client_that_leaves_ends_its_download(api):
    with api.open("GET", "/jobs/large", "admin") as response:
        response.read(1)
        assert api.metric("http", "downloads") == 1
    until(lambda: not api.metric("http", "downloads"), "the download to end")


def test_the_api_stops_in_the_middle_of_a_download(api):
    with api.open("GET", "/jobs/large", "admin") as response:
        response.read(1)
        assert api.stop() == 0
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()
    api.start()


def test_the_results_of_a_live_job_are_streamed(lab):
    master = lab.master(external_auth=file_auth(lab.root, {"admin": EVERYTHING}))
    api = Api(lab, master)
    master.start().connect(*(lab.minion(name, master) for name in "ab"))
    answer = api.start().ask("admin", tgt="*", fun="cmd.run", arg=["printf %05000000d 0"], full_return=True)
    assert answer.headers["Transfer-Encoding"] == "chunked"
    assert [result["ret"] for result in answer.result[0].values()] == ["0" * 5_000_000] * 2


@pytest.mark.parametrize("call", ["lookup_jid", "lookup_jid --out=yaml", "lookup_jid --out=txt", "list_job --out=json",
                                  "lookup_jid --out=json --out-indent=-1", "lookup_jid --out=raw", "print_job"])
def test_brine_run_prints_the_same_in_parts(api, call):
    function, *flags = call.split()
    in_parts, whole = (api.master.run("run", f"jobs.{function}", "odd", *flags, *more) for more in ([], ["--jid=1"]))
    assert in_parts.returncode == 0 and len(whole.stdout) > MB
    assert in_parts.stdout.replace("..", "") == whole.stdout.replace("..", "")


@pytest.mark.once
@pytest.mark.parametrize("outputter", ["nested", "json"])
def test_brine_run_holds_few_results_at_once(api, outputter):
    with subprocess.Popen(api.master.argv("run", "jobs.lookup_jid", "large", f"--out={outputter}"),
                          stdout=subprocess.PIPE) as runner:
        assert len(runner.stdout.read(239 * 500_000)) == 239 * 500_000
        assert peak_of(runner) < 50 * MB
        assert text_of(MINIONS[-1], 500_000).encode() in runner.stdout.read()


def test_a_member_shows_a_large_job_that_others_hold(lab):
    cluster = Cluster(lab, (1, 2), runner_returns=False)
    cluster.start()
    for number, minions in (1, MINIONS[20:40]), (2, MINIONS[:20]):
        fill(path_of(cluster[number]), ["spread"], minions, 500_000)
    for flags in [], ["--jid=1"]:
        assert cluster[1].runner("jobs.lookup_jid", "spread", *flags) == {
            minion: text_of(minion, 500_000) for minion in MINIONS[:40]}
