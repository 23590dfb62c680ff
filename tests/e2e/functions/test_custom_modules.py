"""Custom modules of each kind, in Python."""

import json

import pytest
from lab import Bus, put, until

TREE = {
    "_utils/tax.py": "def added(amount):\n    return amount * 2\n",
    "_modules/shop_any.py": '''
import os, salt.exceptions, salt.utils.yaml

def __virtual__():
    return "shop"

def price(item, count=1, *more, exact=False, **rest):
    """What a basket costs."""
    return [item, __utils__["tax.added"](count), more, exact, sorted(key for key in rest if key[0] != "_")]

def secret():
    return [__pillar__["word"], __salt__["pillar.get"]("word"), __salt__["slsutil.renderer"](
        string="{{ salt['shop.price']('tea')[1] }}", default_renderer="jinja")] == ["sesame", "sesame", "2"]

def same(value):
    return salt.utils.yaml.safe_load(salt.utils.yaml.safe_dump(value))

def refuse():
    raise salt.exceptions.CommandExecutionError("closed")

def crash():
    return {}["shelf"]

def die():
    os.abort()
''',
    "_modules/test.py": "\ufeffdef echo(text):\r\n    return text.upper()",
    "_modules/broken.py": "def f(:\n",
    "_grains/rack.py": "def rack():\n    return {'rack': 'r12'}\n\ndef faulty():\n    raise OSError\n",
    "_states/sign.py": "def hung(name):\n    return {'name': name, 'result': True, 'changes': {'env': __env__},"
                       " 'comment': __states__['test.nop'](name)['comment']}\n",
    "_renderers/shout.py": "def render(text, *args, **kwargs):\n    return text.read().replace('nop', 'hung')\n",
    "_returners/note.py": "import json\n\ndef returner(result):\n"
                          "    json.dump(result['return'], open(__opts__['root_dir'] + '/noted', 'w'))\n",
    "_runners/office.py": "def ask():\n    return __salt__['salt.execute']('one', 'test.ping')\n",
    "_pillar/vault.py": "def ext_pillar(minion_id, pillar, key):\n    return {key: [minion_id, len(pillar)]}\n",
    "_beacons/ticks.py": """
def validate(config):
    return "step" in config[0], "it needs a step"

def beacon(config):
    __context__["n"] = __context__.get("n", 0) + config[0]["step"]
    return [{"tag": __salt__["grains.get"]("rack"), "n": __context__["n"]}]
""",
    "top.sls": "base: {'*': [signs, made]}",
    "signs.sls": "#!jinja|shout|yaml\n{{ grains.rack }}: sign.nop",
    "made.sls": "#!py\ndef run():\n    return {__sls__: {'test.nop': []}}\n",
}


def write_modules(daemon):
    for name, text in TREE.items():
        put(daemon.root / "files" / name, text)
    return daemon


@pytest.fixture(scope="module")
def fleet(module_lab):
    master = write_modules(module_lab.master(ext_pillar=[{"vault": {"key": "held"}}]))
    put(master.root / "pillar/top.sls", "base: {'*': [word]}")
    put(master.root / "pillar/word.sls", "word: sesame")
    assert master.runner("saltutil.sync_all")["pillar"] == ["pillar.vault"]
    minion = master.start().connect(module_lab.minion("one", master))
    assert master.ask(minion, "saltutil.sync_all")["beacons"] == ["beacons.ticks"]
    return master, minion


@pytest.mark.parametrize(("call", "result"), [
    (["shop.price", "tea", 2, 3, "exact=True", "x=1"], ["tea", 4, [3], True, ["x"]]),
    (["shop.price", "count=5", "item=tea"], ["tea", 10, [], False, []]),
    (["shop.secret"], True),
    (["shop.same", '{"a": [1.5, null, "thé", -3]}'], {"a": [1.5, None, "thé", -3]}),
    (["test.echo", "hi"], "HI"),
    (["test.ping"], True),
    (["grains.get", "rack"], "r12"),
    (["pillar.get", "held:1", "unmask=True"], 1),
])
def test_a_function(fleet, call, result):
    assert fleet[0].ask(fleet[1], *call) == result


@pytest.mark.parametrize(("function", "words"), [
    ("shop.refuse", "closed"), ("shop.crash", "shop_any.py\", line"), ("shop.die", "SIGABRT"),
    ("shop.price", "item"), ("broken.f", "SyntaxError"),
])
def test_a_failure_reaches_the_caller(fleet, function, words):
    done = fleet[0].run("", "one", function)
    assert done.returncode != 0 and words in done.stdout


def test_documentation(fleet):
    assert "What a basket costs." in fleet[1].call("sys.doc", "shop.price")["shop.price"]


def test_a_runner(fleet):
    assert fleet[0].runner("office.ask") == {"one": True}


def test_a_returner(fleet):
    master, minion = fleet
    master.publish("--return", "note", "one", "test.echo", "x")
    until(lambda: (minion.root / "noted").exists() and (minion.root / "noted").read_text() == '"X"', "the returner")


def test_a_beacon_keeps_its_context_until_its_file_changes(fleet):
    master, minion = fleet
    with Bus(master) as bus:
        minion.call("beacons.add", "unsound", json.dumps([{"beacon_module": "ticks"}, {"other": 1}]))
        minion.call("beacons.add", "ticks", json.dumps([{"interval": 1}, {"step": 3}]))
        assert bus.wait("salt/beacon/one/ticks/r12", count=2)["n"] == 6
        put(master.root / "files/_beacons/ticks.py", "def beacon(config):\n    return [{'tag': 'new'}]\n")
        until(lambda: "it needs a step" in minion.logged(), "the refusal")
        master.ask(minion, "saltutil.sync_beacons")
        assert bus.wait("salt/beacon/one/ticks/new")["id"] == "one"
    minion.call("beacons.reset")


def test_a_highstate_fetches_what_it_needs(lab):
    results = write_modules(lab.minion("alone")).call("state.apply")
    assert {key: result["changes"] for key, result in results.items()} == {
        "sign_|-r12_|-r12_|-hung": {"env": "base"}, "test_|-made_|-made_|-nop": {}}


def test_a_sync_honours_the_lists_and_deletes_what_is_gone(lab):
    minion = write_modules(lab.minion("alone", extmod_blacklist={"modules": ["broken"]}))
    assert minion.call("saltutil.sync_modules") == ["modules.shop_any", "modules.test"]
    (minion.root / "files/_modules/test.py").unlink()
    assert minion.call("saltutil.sync_modules") == []
    assert minion.call("test.echo", "hi") == "hi"


def test_python_is_not_needed_until_a_file_is_used(lab):
    minion = lab.minion("alone", python_executable="no-such-python")
    put(lab.root / "extra/greet.py", "def hello():\n    return 1\n")
    done = minion.run("call", "-m", lab.root / "extra", "test.ping")
    assert (done.returncode, done.stderr) == (0, "")
    assert "no-such-python" in minion.run("call", "-m", lab.root / "extra", "greet.hello").stderr


@pytest.mark.salt
@pytest.mark.once
def test_an_installed_salt_stands_in(lab, salt_release):
    minion = lab.minion("alone", use_installed_salt=True, python_executable=str(salt_release().bin_dir / "python"))
    put(lab.root / "a.xml", "<a><b>found</b></a>")
    assert minion.call("xml.get_value", lab.root / "a.xml", ".//b") == "found"
