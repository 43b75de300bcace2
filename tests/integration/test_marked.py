"""Tests marked as trials, the fixtures in any test, and life beside other plugins."""

import pytest
from support.model import fly
from support.notes_app import ADD, LISTED

MARKED = """
import pytest

@pytest.mark.trial(tasks=["Add Gamma {{unique}}"], criteria=["It is listed"])
%s
"""


@pytest.mark.parametrize(
    "test",
    [
        "def test_it(): pass",
        "def test_it(qa_pilot):\n    assert qa_pilot.run().verdict == 'PASS'",
        "@pytest.mark.asyncio\nasync def test_it(qa_pilot, qa_browser):\n"
        "    await qa_pilot.aio.run()\n    await qa_browser.aio.check(text='Gamma {{unique}}')",
    ],
)
def test_the_pilot_flies_once_and_then_replays(project, app, model, test):
    project.write("test_it.py", MARKED % test)
    project.run("-p", "asyncio", model=model.will(fly(*ADD, LISTED))).expect(0, passed=1)
    assert project.run("-p", "asyncio").expect(0, passed=1).trial["mode"] == "replay"
    assert len(app.notes) == 4


@pytest.mark.parametrize(
    "test",
    [
        "def test_it(qa_pilot):\n    qa_pilot.run()\n    assert 1 == 2",
        "def test_it(subtests):\n    with subtests.test():\n        assert 1 == 2",
    ],
)
def test_its_own_assert_fails_it(project, app, model, test):
    project.write("test_it.py", MARKED % test)
    run = project.run(model=model.will(fly(*ADD, LISTED)))
    assert (run.status, run.trial["verdict"], project.recordings) == (1, "FAIL", [])
    assert "assert 1 == 2" in run.output


def test_catching_the_pilots_exception_changes_nothing(project, app):
    project.write(
        "test_it.py", MARKED % "def test_it(qa_pilot):\n    try: qa_pilot.run()\n    except BaseException: pass"
    )
    project.run().expect(1, error=1)


def test_without_criteria_checks_and_asserts_decide(project, app):
    project.write(
        "test_it.py",
        """
        import pytest
        pytestmark = pytest.mark.trial

        def test_holds(qa_browser):
            qa_browser.open("/")
            assert "Alpha" in qa_browser.check('listitem "Alpha"').text

        def test_does_not(qa_browser):
            qa_browser.open("/")
            qa_browser.check('listitem "Omega"')

        def test_only_an_absence(qa_browser):
            qa_browser.open("/")
            qa_browser.check('listitem "Omega"', absent=True)

        def test_blocked(qa_browser):
            qa_browser.open("http://127.0.0.1:1/")

        def test_no_receipt():
            pass

        @pytest.mark.xfail(reason="a known bug")
        def test_known(qa_browser):
            qa_browser.open("/")
            qa_browser.check(text="Omega")

        def test_over_a_500(qa_browser):
            qa_browser.open("/")
            qa_browser.click('button "Save"')
            qa_browser.check("heading")

        @pytest.mark.filterwarnings("ignore")
        def test_never_awaited(qa_browser):
            qa_browser.open("/")
            qa_browser.aio.check(text="Omega")

        def test_skips():
            pytest.skip("not today")
        """,
    )
    app.status = 500
    run = project.run().expect(1, passed=1, failed=1, xfailed=3, error=3, skipped=1)
    assert [(each["verdict"], each["outcome"]) for each in run.report["trials"]] == [
        ("PASS", "passed"),
        ("FAIL", "failed"),
        ("NOT_VERIFIED", "xfailed"),
        ("NOT_VERIFIED", "error"),
        ("NOT_VERIFIED", "error"),
        ("FAIL", "xfailed"),
        ("NOT_VERIFIED", "xfailed"),
        ("NOT_VERIFIED", "error"),
        ("SKIPPED", "skipped"),
    ]


def test_unittest_methods_fixtures_asked_for_late_and_a_step_that_exits(project):
    project.write(
        "conftest.py",
        """
        import sys, pytest
        from pytest_agentqa import Check, Observation, Toolset, step

        class Lamp(Toolset):
            name, on = "lamp", False

            @step()
            async def switch(self, fuse: bool = False) -> Observation:
                self.on = sys.exit(2) if fuse else True
                return Observation()

            @step("check")
            async def shines(self) -> Observation:
                return Observation(observed=str(self.on), check=Check(held=self.on))

        class Exits:
            async def judge(self, criteria, evidence, court): sys.exit(3)

        def pytest_agentqa_toolsets(): return [Lamp]
        def pytest_agentqa_evaluators(): return {"exits": Exits()}

        def pytest_agentqa_cases(root):
            from pytest_agentqa import Case, Scenario
            scenario = Scenario(name="judged", criteria=[{"text": "On", "evaluator": "exits"}])
            return [Case.of(scenario, root / "given").but(script=())]

        @pytest.fixture
        def lit(request):
            lamp = request.getfixturevalue("qa_tools")("lamp")
            lamp.switch()
            lamp.shines()
            yield
            lamp.shines()
        """,
    )
    project.write(
        "test_it.py",
        """
        import unittest, pytest

        @pytest.mark.trial
        def test_exits(qa_tools): qa_tools("lamp").switch(fuse=True)

        @pytest.mark.trial(fixtures=["lit"])
        class Room(unittest.TestCase):
            def test_lit(self): pass

            @pytest.mark.trial(marks=["skip"])
            def test_skipped(self): assert False
        """,
    )
    run = project.run().expect(1, passed=1, skipped=1, error=2)
    assert "called sys.exit(2)" in run.output and "called sys.exit(3)" in run.output


def test_a_plain_run_is_unchanged(project):
    project.write("pyproject.toml", '[tool.pytest.ini_options]\nfilterwarnings = ["error"]')
    project.write("trial.toml", "not even TOML")
    project.write(
        "test_it.py",
        MARKED
        % """def test_trial(): assert False

def test_plain():
    import sys
    assert not {"litellm", "playwright", "mcp", "dulwich", "pydantic"} & set(sys.modules)
""",
    )
    before = set(project.root.rglob("*"))
    others = ["-p", "no:playwright", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    run = project.run("-rs", *others, flag=False, cold=True, env={"PYTHONDONTWRITEBYTECODE": "1"}).expect(
        0, passed=1, skipped=1
    )
    assert "run it with --agent-qa" in run.output
    assert set(project.root.rglob("*")) == before


def test_fixtures_work_without_the_flag_and_leave_no_files(project, app):
    project.write(
        "test_it.py", "def test_it(qa_browser):\n    qa_browser.open('/')\n    qa_browser.check(text='Alpha')"
    )
    project.run(flag=False).expect(0, passed=1)
    assert not (project.root / ".agentqa").exists()


@pytest.mark.slow
def test_beside_django_asyncio_and_playwright(project, model):
    project.configure(pytest='DJANGO_SETTINGS_MODULE = "web"')
    project.write(
        "web.py",
        """
        from django.http import HttpResponse
        from django.urls import path

        SECRET_KEY, ROOT_URLCONF, STATIC_URL = "x", "web", "/static/"
        INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}

        def home(request):
            from django.contrib.auth.models import User
            return HttpResponse(f"<h1>{User.objects.count()} users</h1>")

        urlpatterns = [path("", home)]
        """,
    )
    project.write(
        "conftest.py",
        """
        import shutil, pytest

        @pytest.fixture
        def a_user(django_user_model):
            django_user_model.objects.create(username="ada")

        @pytest.fixture(scope="session")
        def browser_type_launch_args():
            found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
            return {"executable_path": found} if found else {}
        """,
    )
    project.write(
        "trial.toml", '[[scenario]]\nname = "count"\ncriteria = ["One user"]\nfixtures = ["live_server", "a_user"]'
    )
    project.write(
        "test_mixed.py",
        """
        import pytest

        @pytest.mark.asyncio
        @pytest.mark.trial
        async def test_async(qa_browser, live_server):
            await qa_browser.aio.open("/")
            await qa_browser.aio.check('heading "0 users"')

        def test_playwright(page, qa_browser, live_server):
            page.goto(live_server.url)
            assert page.inner_text("h1") in qa_browser.open("/").text
        """,
    )
    model.will(fly("check('heading \"1 users\"')"))
    project.run(model=model, cold=True, env={"DJANGO_ALLOW_ASYNC_UNSAFE": "1"}).expect(0, passed=3)
