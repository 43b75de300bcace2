"""Datasets, wrap() and the matchers, through a real pytest."""

import sys

import pytest
from support.dataset_helpers import ECHO, as_named, dataset, results, says

FORMATS = {
    "date-time": "2027-01-02T09:00:00Z",
    "date": "2027-01-02",
    "time": "09:00:00Z",
    "email": "a@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/a",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def test_matchers_and_own_evaluators(project):
    project.write("conftest.py", "import cryptography.x509  # It puts what is no module in sys.modules.")
    project.write("app.py", ECHO)
    project.write(
        "checks/mine.py",
        """
        from pytest_agentqa import Evaluation, ValidJSON
        class Longer:
            def __init__(self, than=2): self.than = than
            async def __call__(self, evaluable): return Evaluation(float(len(evaluable.eval_output[0].value) > self.than), "Counted.")
        def factory(): return lambda evaluable: evaluable.eval_input[0].name == "input_data"
        def mentions(evaluable, word): return word in evaluable.output
        def asserts(evaluable): assert evaluable.output == "yes", "It said no."
        def forgets(evaluable): pass
        def percent(evaluable): return 80
        def breaks(evaluable): raise KeyError("oops")
        priced = ValidJSON(schema={"required": ["price"]})
        """,
    )
    entries = {
        "failed 290": says(290, "NumericDiff", 100),
        "failed paid": says({"id": 1, "paid": False}, "JSONDiff", {"id": 1, "paid": True}),
        "failed negation": says("refund not approved", "LevenshteinMatch", "refund approved"),
        **{
            f"failed text for a number {name}": says("1", name, 1)
            for name in ("ExactMatch", "NumericDiff", "JSONDiff", "LevenshteinMatch")
        },
        "failed true for one": says([True], "ExactMatch", [1]),
        "passed key order": says({"a": 1, "b": 2}, "ExactMatch", {"b": 2, "a": 1.0}),
        "passed as text": says('{"a": [1]}', "JSONDiff", {"a": [1]}),
        "passed placeholders stay": says("{{today}} {{secret.X}}", "ExactMatch", "{{today}} {{secret.X}}"),
        "passed long": says("e1 e22 " * 9000, "ExactMatch", "e1 e22 " * 9000),
        "failed in the middle": says("a" * 30000 + "b" + "a" * 30000, "ExactMatch", "a" * 60001),
        "passed never unpickled": says({"py/object": "os.system"}, "ExactMatch", {"py/object": "os.system"}),
        "passed threshold": says(101, {"name": "NumericDiff", "threshold": 0.99}, 100),
        "passed any order": says(["b", "a"], "ListContains", ["a", "b"]),
        "failed extra": says(["b", "a", "a"], "ListContains", ["a", "b"]),
        "passed extra allowed": says(["c", "a"], {"name": "ListContains", "allow_extra_entities": True}, ["a"]),
        "passed near items": says(["lamps", "bulb"], {"name": "ListContains", "threshold": 0.8}, ["bulbs", "lamp"]),
        "failed not json": says('{"a": NaN}', "ValidJSON"),
        "failed schema": says({}, "checks/mine.py:priced"),
        **{
            f"{outcome} format {name}": says([value], {"name": "ValidJSON", "schema": {"items": {"format": name}}})
            for name, right in FORMATS.items()
            for outcome, value in (("passed", right), ("failed", "not one"))
        },
        "error criteria that would not be sent": says("x", {"name": "Factuality", "criteria": "It is kind."}, "x"),
        "passed beside an advisory one that breaks": says("x", "ExactMatch", "x")
        | {"evaluators": ["ExactMatch", {"name": "checks/mine.py:breaks", "advisory": True}]},
        "error no expectation": says("x", "ExactMatch"),
        "error no output": says(None, "ExactMatch"),
        "error unknown option": says("x", {"name": "ExactMatch", "treshold": 0.5}, "x"),
        "error unknown evaluator": says("x", "Exactmatch", "x"),
        "passed class": says("abc", "checks/mine.py:Longer"),
        "failed class with options": says("abc", {"name": "checks/mine.py:Longer", "than": 5}),
        "passed factory": says("x", "checks.mine:factory"),
        "passed function with options": says("a lamp", {"name": "checks/mine.py:mentions", "word": "lamp"}),
        "failed assert": says("no", "checks/mine.py:asserts"),
        "passed advisory": says("x", "ExactMatch", "x")
        | {"evaluators": ["ExactMatch", {"name": "ValidJSON", "advisory": True}]},
        **{f"error {name}": says("x", f"checks/mine.py:{name}") for name in ("forgets", "percent", "breaks", "absent")},
    }
    dataset(project, entries)
    found = as_named(project.run())
    assert "At paid: expected true, got false." in found["failed paid"]["summary"]
    assert 'Did you mean "threshold"' in found["error unknown option"]["summary"]
    assert 'takes no "criteria"' in found["error criteria that would not be sent"]["summary"]
    assert 'Did you mean "ExactMatch"' in found["error unknown evaluator"]["summary"]

    dataset(project, {"failed 290": says(100, "NumericDiff", 100)})
    run = project.run().expect(0, passed=1)
    assert "1.00 over 1  (+0.49, 1 better, 0 worse against the previous run)" in run.output
    assert round(run.trial["details"]["previous_scores"]["NumericDiff"], 2) == 0.51


APP = """
    from __future__ import annotations
    import asyncio, logging, sys, threading, time
    from pydantic import BaseModel
    from pytest_agentqa import Runnable, wrap

    async def real(): raise SystemError("the real one was called")
    fetch = wrap(real, purpose="input", name="row")

    class Args(BaseModel):
        do: str

    class App(Runnable[Args]):
        async def setup(self):
            self.everyone = asyncio.Barrier(5)
            open("events", "a").write("setup ")
        async def teardown(self): open("events", "a").write("teardown ")
        async def run(self, args: Args): return await getattr(self, args.do)()

        async def together(self):
            row = await fetch()
            await self.everyone.wait()
            print("printed", row); logging.warning("logged %s", row)
            wrap("noise", purpose="state", name="scratch")
            async def reply(): return await asyncio.to_thread(wrap, None, purpose="input", name="row")
            await wrap(reply, purpose="output", name="reply")()
        async def several(self):
            kept = wrap([1], purpose="output", name="a"); kept.append(2)
            "".join(wrap((letter for letter in "hi"), purpose="output", name="b"))
            wrap(Args(do=await wrap(real(), purpose="input", name="row")), purpose="output", name="c")
        async def swallows(self):
            try: await fetch()
            except Exception: return "x"
        async def strays(self):
            def work():
                try: wrap("real", purpose="input", name="row")
                except Exception: pass
            thread = threading.Thread(target=work); thread.start(); thread.join()
            return "x"
        async def streams(self):
            async def chunks(): yield "a"; yield "b"
            return chunks()
        async def maps(self): assert list(wrap(map(str, [1]), purpose="output", name="a")) == ["1"]
        async def crashes(self): wrap("x", purpose="output", name="a"); 1 / 0
        async def exits(self): sys.exit(0)
        async def hangs(self): await asyncio.sleep(60)
        async def blocks(self): time.sleep(60)
        async def naps(self): await asyncio.sleep(0.05); return "x"

    def plain(args):
        time.sleep(args.get("sleep", 0))
        return "x"
"""


def does(what, expectation="x", **inputs):
    return {"input_data": {"do": what}, "expectation": expectation, "eval_input": inputs}


def test_concurrent_entries_never_mix_and_a_crash_costs_one(project):
    project.write("app.py", APP)
    entries = {f"failed {n}": does("together", "other", row=f"row{n}") for n in range(2)}
    entries |= {f"passed {n}": does("together", f"row{n}", row=f"row{n}") for n in range(2, 5)}
    entries |= {
        "passed several": does("several", {"a": [1], "b": ["h", "i"], "c": {"do": "z"}}, row="z"),
        "passed stream": does("streams", ["a", "b"]),
        "passed iterator": does("maps", ["1"]),
        "error lacks an input": does("swallows"),
        "error arguments": {"input_data": {"do": 1}, "expectation": "x"},
        "failed crash": does("crashes"),
        "failed exit": does("exits"),
        "unselected": does("hangs"),
    }
    dataset(project, entries, runnable="app.py:App", evaluators=["ExactMatch"])
    dataset(project, {"error stray": does("strays", row=1)}, "next", "app.py:App", evaluators=["ExactMatch"])
    run = project.run("-k", "not unselected", "-p", "django", "-p", "playwright")
    found = as_named(run)
    assert len(found) == 13 and (project.root / "events").read_text() == "setup teardown " * 2
    assert "ZeroDivisionError" in found["failed crash"]["summary"]
    assert '"row"' in found["error lacks an input"]["summary"]
    assert 'state scratch: "noise"' in run.receipts(found["passed 2"])[0]["observed"]
    second = run.output.partition("_ failed 1 _")[2].partition("_ failed crash _")[0]
    assert "printed row1" in second and "logged row1" in second and "row2" not in run.output


def test_an_entry_that_never_ends_costs_only_itself(project):
    project.write("app.py", APP)
    project.configure(eval_timeout=0.7)
    entries = {"passed before": does("naps"), "failed blocks": does("blocks"), "passed after": does("naps")}
    dataset(project, entries, "a", "app.py:App", evaluators=["ExactMatch"])
    dataset(project, {"failed hangs": does("hangs")}, "b", "app.py:App", evaluators=["ExactMatch"])
    entries = {"failed sleeps": {"input_data": {"sleep": 60}, "expectation": "x"}, "passed plain": {"expectation": "x"}}
    dataset(project, entries, "c", "app.py:plain", evaluators=["ExactMatch"])
    run = project.run(seconds=40)
    found = as_named(run)
    assert run.status == 1 and "eval_timeout" in found["failed sleeps"]["summary"]


@pytest.mark.parametrize("blocks_for", [1.35, 2.5])
def test_an_entry_that_blocks_the_loop_for_a_while_fails_no_other(project, blocks_for):
    app = f"import time\nasync def run(args):\n    time.sleep({blocks_for} * (args['say'] == '5'))\n    return 'x'"
    project.write("app.py", app)
    project.configure(eval_timeout=1)
    dataset(project, {f"{'failed' if n == 5 else 'passed'} {n}": says(str(n), "ExactMatch", "x") for n in range(30)})
    as_named(project.run())


def test_a_broken_setup_or_teardown_is_an_error(project):
    project.write(
        "app.py",
        """
        from pytest_agentqa import Runnable
        class Fine(Runnable):
            def run(self, args): return "x"
        class Early(Fine):
            async def setup(self): raise OSError("no database")
        class Late(Fine):
            async def teardown(self): raise OSError("left a mess")
        """,
    )
    for name in ("Early", "Late", "Absent"):
        dataset(project, {f"error {name}": says("x", "ExactMatch", "x")}, name, f"app.py:{name}")
    found = as_named(project.run())
    assert "no database" in found["error Early"]["summary"] and "left a mess" in found["error Late"]["summary"]


def test_in_production_wrap_returns_its_data_and_imports_only_the_standard_library(project):
    code = (
        "import sys; before = set(sys.modules); from pytest_agentqa import wrap\n"
        "assert wrap(print, purpose='input', name='n') is print\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    assert set(project.command("-c", code).stdout.split()) - sys.stdlib_module_names == {"pytest_agentqa"}


def test_the_public_names_load_neither_pytest_nor_a_browser(project):
    code = "import sys; from pytest_agentqa import BrowserSteps, Runnable, Trial; print(*sys.modules)"
    loaded = set(project.command("-c", code).stdout.split())
    assert "pytest_agentqa.api" in loaded and not loaded & {"_pytest", "playwright", "litellm"}


def test_a_trace_becomes_an_entry_that_passes(project):
    project.write(
        "app.py",
        """
        import os
        from pytest_agentqa import wrap
        def run(args):
            price = wrap(lambda: int(open("price").read()), purpose="input", name="price")()
            wrap(os.environ["TOKEN"], purpose="state", name="token")
            return price * args["count"]
        """,
    )
    project.environment["TOKEN"] = "hunter2-canary"
    project.configure(secrets=["TOKEN"])
    project.write("args.json", '{"count": 3}')
    project.write("price", "7")
    traced = project.agentqa("trace", "--runnable", "app.py:run", "--input", "args.json")
    assert "3 wraps" in traced.stdout, traced.stderr
    assert "hunter2" not in (project.root / "trace.jsonl").read_text()
    refused = project.agentqa("format", "--output", "args.json")
    assert refused.returncode == 1 and "no dataset" in refused.stderr
    for description in ("to a new dataset", "three lamps"):
        project.agentqa("format", "--output", "main.dataset.json", "--description", description)
    project.write("price", "8")
    run = project.run().expect(0, passed=2)
    assert results(run)["three lamps"]["criteria"][0]["text"] == "ExactMatch: 21"
