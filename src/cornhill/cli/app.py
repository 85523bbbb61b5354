"""The commands and their options. Each imports what it needs as it runs, to start quickly."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import Choice, FloatRange, IntRange, argument

from cornhill.cli.progress import progress_bar
from cornhill.model.errors import CornhillError
from cornhill.model.records import Role
from cornhill.model.sources import AdapterName

DEFAULT_PORT = 8400
PORTS = IntRange(0, 65535)
HOURS = FloatRange(0, 1e6)

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def main() -> None:
    """A user's mistake gives one line and a non-zero exit, never a traceback."""
    # Little here leaves cycles, and a full collection would walk every account's finished orders.
    gc.set_threshold(50_000, 20, 100)
    try:
        sys.exit(app(prog_name="cornhill", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        message = " ".join(error.format_message().split())
        print(f"cornhill: {message} See cornhill --help.", file=sys.stderr)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except CornhillError as error:
        sys.exit(f"cornhill: {error}")
    except OSError as error:
        sys.exit(f"cornhill: {error.filename or 'error'}: {error.strerror or error}")


def _option(flag: str, metavar: str | None, help: str, *name: str, **more: Any) -> Decorator:
    """One that names no value is a switch."""
    return click.option(flag, *name, metavar=metavar, is_flag=metavar is None, help=help, **more)


def _setting(flag: str, metavar: str | None, help: str, **more: Any) -> Decorator:
    """An option that can also be given as a variable."""
    variable = f"CORNHILL_{flag.removeprefix('--').upper().replace('-', '_')}"
    return _option(flag, metavar, help, envvar=variable, show_envvar=True, **more)


_data = _option("--data", "DIR", "The data directory.", type=Path, required=True)
_environment = _option("--env", "NAME", "Which environment, if there are several.", "environment")
_port = _option("--port", "N", "0 picks a free one.", type=PORTS, default=DEFAULT_PORT)
_url = _option("--url", "URL", "The venue's address.", required=True)
_roles = click.option(
    "--role",
    "roles",
    type=Choice(list(map(str, Role))),
    multiple=True,
    default=["trader"],
    help="Repeatable.",
)


@click.group(context_settings={"show_default": True, "max_content_width": 100})
def app() -> None:
    """A whole exchange in one package."""


@app.command()
@_option("--data", "DIR", "The data directory.", type=Path, default="cornhill-demo")
@_port
@_option("--seed", "N", "The same seed, the same market.", default=1)
@_option("--no-bots", None, "A still market: orders rest, and nothing moves.")
def demo(data: Path, port: int, seed: int, no_bots: bool) -> None:
    """Run a living market. It prints funded keys and a first order to paste."""
    from cornhill.cli import demo, serving

    serving.run(demo.run(data, port, seed, has_bots=not no_bots))


@app.command()
@argument("file", type=Path)
def init(file: Path) -> None:
    """Write a commented venue.toml."""
    if file.exists():
        raise CornhillError(f"{file} already exists: choose another name, or remove it")
    file.write_text(Path(__file__).with_name("venue.toml").read_text())
    print(f"Wrote {file}. Start it with: cornhill serve {file} --data data")


@app.command()
@argument("files", metavar="FILE...", type=Path, nargs=-1, required=True)
@_data
@_option("--host", "H", "The address to listen on.", default="127.0.0.1")
@_port
@_option("--fix-port", "N", "Also accept FIX 4.4.", type=PORTS)
@_setting("--advertise", "URL", "In a cluster, where clients reach this node.")
@_setting("--behind-proxy", None, "A proxy in front supplies TLS.")
@_setting("--tls-cert", "FILE", "A PEM chain.", type=Path)
@_setting("--tls-key", "FILE", "Its private key.", type=Path)
@_setting("--tls-client-ca", "FILE", "Accept its client certificates.", type=Path)
@_setting("--tls-require-client", None, "Refuse a client without a certificate.")
@_setting("--allow-origin", "URL", "Its pages may use the API. Repeatable.", multiple=True)
@_setting("--oidc-issuer", "URL", "Accept its tokens. Repeatable.", multiple=True)
@_setting("--oidc-audience", "TEXT", "{env} is the environment's name.", default="cornhill-{env}")
@_setting("--oidc-client", "ID", "The console's public client.", default="cornhill-console")
@_setting("--oidc-refresh-seconds", "N", "Between fetches of keys.", type=IntRange(1), default=60)
def serve(files: tuple[Path, ...], data: Path, **options: Any) -> None:
    """Run one environment for each FILE."""
    from cornhill.cli import serving

    serving.serve(files, data, serving.Deployment(**options))


@app.command()
@argument("subject")
@_data
@_roles
@_option("--hours", "N", "How long it lasts.", type=HOURS, default=24)
@_option("--recover", None, "For a lock-out: 15 minutes, for policies alone.")
@_option("--certificate", "FILE", "Bind it to this client certificate.", type=Path)
@_environment
def token(
    subject: str,
    data: Path,
    roles: tuple[str, ...],
    hours: float,
    recover: bool,
    certificate: Path | None,
    environment: str | None,
) -> None:
    """Print a bearer token for SUBJECT."""
    from cornhill.access.certificates import thumbprint_of_file
    from cornhill.access.keyring import Keyring
    from cornhill.access.tokens import Issuer
    from cornhill.journal.reader import journal_id

    directory = _directory(data, environment)
    issuer = Issuer(Keyring(directory, journal_id(directory)))
    bound_to = None if certificate is None else thumbprint_of_file(certificate)
    if recover:
        print(issuer.issue_for_recovery(subject, bound_to))
    else:
        print(issuer.issue(subject, map(Role, roles), round(hours * 3600), bound_to))


@app.command()
@argument("subject")
@_data
@_option("--url", "URL", "The venue's address.", default=f"http://127.0.0.1:{DEFAULT_PORT}")
@_roles
@_option("--hours", "N", "How long the session lasts.", type=HOURS, default=12)
@_environment
def link(
    subject: str,
    data: Path,
    url: str,
    roles: tuple[str, ...],
    hours: float,
    environment: str | None,
) -> None:
    """Print a link that signs SUBJECT in to the console. It works once, within 15 minutes."""
    from cornhill.access.keyring import Keyring
    from cornhill.access.links import new_link
    from cornhill.journal.reader import journal_id

    directory = _directory(data, environment)
    keyring = Keyring(directory, journal_id(directory))
    print(new_link(keyring, url, subject, map(Role, roles), round(hours * 3600)))


@app.command()
@argument("file", type=Path)
@_url
@_option("--prune", None, "Remove what FILE leaves out, but markets and assets.")
@_option("--dry-run", None, "Change nothing.")
def apply(file: Path, url: str, prune: bool, dry_run: bool) -> None:
    """Make a running venue match FILE. It needs an ops token in CORNHILL_TOKEN."""
    from cornhill.cli import applying

    applying.apply(file, url, prune, dry_run)


@app.command()
@argument("file", type=Path)
@_url
def import_days(file: Path, url: str) -> None:
    """Import previous-day summaries from CSV. It needs an ops token in CORNHILL_TOKEN."""
    from cornhill.cli import applying

    applying.import_days(file, url)


@app.command()
@_data
@_environment
def verify(data: Path, environment: str | None) -> None:
    """Check that the journal is whole, conserves money and replays."""
    from cornhill.journal.reader import durable_sequence
    from cornhill.venue.verification import verify

    for directory in _directories(data, environment):
        with progress_bar(directory.name, durable_sequence(directory)) as progress:
            verdict = verify(directory, progress)
        print(f"{directory.name}: {verdict}")


@app.command()
@argument("target", type=Path)
@_data
@_environment
def backup(target: Path, data: Path, environment: str | None) -> None:
    """Copy the data to TARGET, even while trading. The master key is included."""
    _copy(_directories(data, environment), target)


@app.command()
@argument("source", type=Path)
@_data
@_environment
def restore(source: Path, data: Path, environment: str | None) -> None:
    """Copy the backup in SOURCE to a data directory. That must lack those environments."""
    _copy(_directories(source, environment), data)


@app.command()
@_data
@_environment
def archive(data: Path, environment: str | None) -> None:
    """Compress the journal's old segments. A server may be running."""
    from cornhill.journal.copying import archive_journal

    for directory in _directories(data, environment):
        with progress_bar(directory.name, 100) as progress:
            count = archive_journal(directory, progress)
        print(f"{directory.name}: segments archived: {count}")


@app.command()
@click.option("--to", type=Choice(["postgres", "files"]), required=True, help="Where it goes.")
@_data
@_environment
def move(to: str, data: Path, environment: str | None) -> None:
    """Move the journal to or from CORNHILL_JOURNAL_URL. Stop every node first."""
    from cornhill.journal.postgres.moving import move_to_files, move_to_postgres
    from cornhill.journal.reader import durable_sequence

    move = move_to_files if to == "files" else move_to_postgres
    for directory in _directories(data, environment):
        with progress_bar(directory.name, durable_sequence(directory)) as progress:
            sequence = move(directory, progress)
        print(f"{directory.name}: moved to {to}, up to sequence {sequence}")


@app.command()
@_data
@_option("--out", "DIR", "Where the files go.", type=Path, default="export")
@_environment
def export(data: Path, out: Path, environment: str | None) -> None:
    """Write trades, orders and the ledger as CSV. A server may be running."""
    from cornhill.cli import export

    export.export(_directory(data, environment), out)


@app.command()
@_data
@_environment
def rebuild(data: Path, environment: str | None) -> None:
    """Make the store's tables again from the journal. Stop the server first."""
    from cornhill.cli import export

    export.rebuild(_directory(data, environment))


@app.command()
@argument("file", type=Path)
@click.option("--adapter", type=Choice(list(map(str, AdapterName))), required=True)
@_option("--snapshots", "FILE", "The recorded snapshots, for binance.", type=Path)
@_option("--json", None, "Print only JSON.", "as_json")
def replay(file: Path, adapter: str, snapshots: Path | None, as_json: bool) -> None:
    """Run a recording through a feed adapter. It prints the last quotes."""
    from cornhill.cli import replay

    replay.replay(file, AdapterName(adapter), snapshots, as_json)


@app.command()
@argument("file", type=Path)
def price(file: Path) -> None:
    """Print the options in a CSV file with their prices and Greeks."""
    from cornhill.cli import price

    price.price(file)


def _copy(directories: list[Path], target: Path) -> None:
    from cornhill.venue.backups import copy_environment

    for directory in directories:
        with progress_bar(directory.name, 100) as progress:
            sequence = copy_environment(directory, target / directory.name, progress)
        print(f"{directory.name}: copied to {target / directory.name}, up to sequence {sequence}")


def _directories(data: Path, environment: str | None) -> list[Path]:
    return [_directory(data, environment)] if environment else _environments(data)


def _directory(data: Path, environment: str | None) -> Path:
    found = _environments(data)
    chosen = [path for path in found if environment in (None, path.name)]
    if len(chosen) != 1:
        names = ", ".join(path.name for path in found)
        raise CornhillError(f"choose an environment of {data} with --env: {names}")
    return chosen[0]


def _environments(data: Path) -> list[Path]:
    found = sorted({path.parent for path in data.glob("[!.]*/*journal*")})
    if not found:
        raise CornhillError(f"{data} holds no environment: give the --data that serve was given")
    return found
