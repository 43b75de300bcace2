"""What trials are allowed to do."""

from pytest_agentqa.core.settings.base import Table, group, setting


@group
class GuardSettings(Table):
    secrets: tuple[str, ...] = setting((), "Environment variables that steps may use as {{secret.NAME}}.")
    allowed_origins: tuple[str, ...] = setting((), "Origins to which trials may go, beside the app's.")
    allow_writes: bool | None = setting(None, "Whether writes are sent. By default, only to this computer.")
    read_only_requests: tuple[str, ...] = setting((), 'Requests that only read, such as "POST /graphql".')
    uploads: tuple[str, ...] = setting((), "Globs of files that the pilot may upload.")
