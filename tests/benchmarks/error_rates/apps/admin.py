"""Django's admin, over the models in library/."""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[3] / "projects/django_admin"))

import admin_site
from bugs import InSql
from django.conf import settings

TASK = "This is a bookshop's admin site. Try out what each criterion describes."
SETUP = ()


@cache
def _seeded_folder():
    folder = tempfile.TemporaryDirectory()
    middleware = [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "apps.library.site.logged_in",
        "django.contrib.messages.middleware.MessageMiddleware",
    ]
    admin_site.configure(
        f"{folder.name}/seed.db", "apps.library", ROOT_URLCONF="apps.library.site", MIDDLEWARE=middleware
    )
    from apps.library.models import seed
    from django.core.management import call_command

    call_command("migrate", run_syncdb=True, verbosity=0)
    seed()
    return folder


@contextmanager
def running(database, bugs):
    # Playwright's synchronous API looks to Django like a running event loop.
    with mock.patch.dict("os.environ", DJANGO_ALLOW_ASYNC_UNSAFE="1"):
        shutil.copy(f"{_seeded_folder().name}/seed.db", database)
    from django.contrib.staticfiles.handlers import ASGIStaticFilesHandler
    from django.core.handlers.asgi import ASGIHandler
    from django.db.backends.sqlite3.base import SQLiteCursorWrapper

    execute = SQLiteCursorWrapper.execute
    with (
        mock.patch.dict(settings.DATABASES["default"], NAME=str(database)),
        mock.patch.object(
            SQLiteCursorWrapper, "execute", lambda self, sql, params=None: execute(self, InSql.apply(bugs, sql), params)
        ),
    ):
        yield ASGIStaticFilesHandler(ASGIHandler())


class Driver:
    def __init__(self, page):
        self.page = page

    def open(self, path):
        self.page.goto(f"/admin/library/{path}")
        return self

    def book(self, title):
        return self.open("book/?all=").follow(title)

    def follow(self, link):
        self.page.locator("#content").get_by_role("link", name=link, exact=True).first.click()
        self.page.wait_for_load_state()
        return self

    def press(self, button):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=button, exact=True).click()
        return self

    def save(self, button="Save", **values):
        for name, value in values.items():
            field = self.page.locator(f"#id_{name}")
            if name in ("author", "genre", "tags"):
                field.select_option(label=value)
            elif isinstance(value, bool):
                field.set_checked(value)
            else:
                field.fill(value)
        return self.press(button)

    def act(self, action, *titles):
        self.open("book/?all=")
        for title in titles:
            self.page.get_by_role("row").filter(has_text=title).get_by_role("checkbox").check()
        self.page.locator("select[name=action]").select_option(label=action)
        return self.press("Go")

    def value(self, name):
        return self.page.locator(f"#id_{name}").input_value()

    def texts(self, selector):
        return [each.strip() for each in self.page.locator(selector).all_text_contents()]

    def text(self, selector="#content"):
        return self.page.locator(selector).inner_text()

    def column(self, name):
        if name == "in_print":
            return [each.get_attribute("alt") == "True" for each in self.page.locator(".field-in_print img").all()]
        return self.texts(f"#result_list .field-{name}")

    def numbers(self, name):
        return [float(each) for each in self.column(name)]

    def by_title(self, name):
        self.open("book/?all=")
        return dict(zip(self.column("title"), self.column(name), strict=True))

    def refused(self):
        return self.page.locator(".errornote").is_visible()
