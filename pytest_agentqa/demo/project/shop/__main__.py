"""Start the shop: python -m shop --port 8000."""

import argparse
from contextlib import suppress
from pathlib import Path

from . import database, features
from .server import Handler, Server


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m shop", description="Serve the lamp shop on this computer.")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: %(default)s)")
    parser.add_argument("--database", type=Path, default=database.PATH, help="(default: %(default)s)")
    arguments = parser.parse_args()
    port, database.PATH = arguments.port, arguments.database
    try:
        server = Server(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        parser.error(f"can't listen on port {port}: {error}")
    with server, suppress(KeyboardInterrupt):
        features.load()
        database.prepare()
        print(f"Lamplight is open at http://127.0.0.1:{server.server_address[1]}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
