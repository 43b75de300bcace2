"""Django's own admin, with 150 users and a new database: `python admin_site.py PORT`.

With BREAK_SAVING set, changes to users and groups are rolled back, and the admin still says that they were made.
"""

import os
import sys
import tempfile

import django
from django.conf import settings

urlpatterns = []
CONTRIB = "django.contrib"


def forgetful(get_response):
    from django.db import transaction

    def middleware(request):
        with transaction.atomic():
            response = get_response(request)
            transaction.set_rollback(request.method == "POST" and request.path.startswith("/admin/auth/"))
        return response

    return middleware


def configure(database, *more_apps, **changes):
    """`changes`: settings in place of the usual ones."""
    processors = ["django.template.context_processors.request"]
    processors += [f"{CONTRIB}.auth.context_processors.auth", f"{CONTRIB}.messages.context_processors.messages"]
    apps = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    usual = dict(  # noqa: C408
        SECRET_KEY="only for tests",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        DATABASES={
            "default": {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": database,
                "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"},
            }
        },
        PASSWORD_HASHERS=[f"{CONTRIB}.auth.hashers.MD5PasswordHasher"],
        INSTALLED_APPS=[*(f"{CONTRIB}.{app}" for app in apps), *more_apps],
        MIDDLEWARE=[
            f"{CONTRIB}.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            f"{CONTRIB}.auth.middleware.AuthenticationMiddleware",
            f"{CONTRIB}.messages.middleware.MessageMiddleware",
            *([f"{__name__}.forgetful"] if os.environ.get("BREAK_SAVING") else []),
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )
    settings.configure(**usual | changes)
    django.setup()


def seed():
    from django.contrib.auth.models import User
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    User.objects.create_superuser("admin", "admin@example.com", os.environ["ADMIN_PASSWORD"])
    User.objects.bulk_create(
        User(username=f"user{n:03}", email=f"user{n:03}@example.com", first_name=f"First{n}", last_name=f"Last{n}")
        for n in range(150)
    )


def serve(port):
    from django.contrib import admin
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.servers import basehttp
    from django.core.wsgi import get_wsgi_application
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    basehttp.WSGIServer.request_queue_size = 128
    basehttp.WSGIRequestHandler.disable_nagle_algorithm = True
    basehttp.run("127.0.0.1", port, StaticFilesHandler(get_wsgi_application()), threading=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        configure(f"{folder}/admin.db")
        seed()
        serve(int(sys.argv[1]))
