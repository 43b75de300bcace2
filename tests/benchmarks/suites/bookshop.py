"""Django's admin over the bookshop's models, with a new database: `python bookshop.py PORT`."""

import os
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
# In place of this folder, whose apps.py would hide the bookshop's package.
sys.path[:1] = [str(TESTS / "projects/django_admin"), str(TESTS / "benchmarks/error_rates")]

import admin_site  # noqa: E402
from django.core.management import call_command  # noqa: E402

with tempfile.TemporaryDirectory(dir=".") as folder:
    admin_site.configure(f"{folder}/admin.db", "apps.library", ROOT_URLCONF="apps.library.site")
    from apps.library.models import User, seed

    call_command("migrate", run_syncdb=True, verbosity=0)
    seed()
    admin = User.objects.get()
    admin.set_password(os.environ["ADMIN_PASSWORD"])
    admin.save()
    admin_site.serve(int(sys.argv[1]))
