"""The commands and their options. Each imports what it needs as it runs, to start quickly."""

import sys
from enum import StrEnum
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import typer

from cornhill.cli.progress import progress_bar
from cornhill.model.errors import CornhillError
from cornhill.model.records import Role
from cornhill.model.sources import AdapterName

DEFAULT_PORT = 8400

app = typer.Typer(
    help="A whole exchange in one package.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[Path, typer.Option(help="The data directory.", metavar="DIR")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.", metavar="N")]
Url = Annotated[str, typer.Option("--url", help="The venue's address.", metavar="URL")]
Environment = Annotated[
    str | None, typer.Option("--env", help="Which environment, if there are several.")
]


def _setting(name: str, metavar: str | None, help: str, least: int | None = None) -> Any:
    """A flag that can also be given as a variable."""
    variable = f"CORNHILL_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, metavar=metavar, help=help, min=least)


def main() -> None:
    """A user's mistake gives one line and a non-zero exit, never a traceback."""
    try:
        sys.exit(app(prog_name="cornhill", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
        if "\n" not in message:
            message = f"cornhill: {message} See cornhill --help."
        print(message, file=sys.stderr)
        sys.exit(2)
    except CornhillError as error:
        sys.exit(f"cornhill: {error}")
    except OSError as error:
        sys.exit(f"cornhill: {error.filename or 'error'}: {error.strerror or error}")


@app.command()
def demo(
    data: Data = Path("cornhill-demo"),
    port: Port = DEFAULT_PORT,
    seed: Annotated[int, typer.Option(help="The same seed, the same market.", metavar="N")] = 1,
    no_bots: Annotated[
        bool, typer.Option("--no-bots", help="A still market: orders rest, and nothing moves.")
    ] = False,
) -> None:
    """Run a living market, and print funded keys and a first order to paste."""
    from cornhill.cli import demo, serving

    serving.run(demo.run(data, port, seed, has_bots=not no_bots))


@app.command()
def init(file: Path) -> None:
    """Write a commented venue.toml."""
    if file.exists():
        raise CornhillError(f"{file} already exists: choose another name, or remove it")
    file.write_text(resources.files(__package__).joinpath("venue.toml").read_text())
    print(f"Wrote {file}. Start it with: cornhill serve {file} --data data")


@app.command()
def serve(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    data: Data,
    host: Annotated[str, typer.Option(metavar="H")] = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    fix_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Also accept FIX 4.4.", metavar="N")
    ] = None,
    advertise: Annotated[
        str | None, _setting("advertise", "URL", "In a cluster, where clients reach this node.")
    ] = None,
    behind_proxy: Annotated[
        bool, _setting("behind-proxy", None, "A proxy in front supplies TLS.")
    ] = False,
    tls_cert: Annotated[Path | None, _setting("tls-cert", "FILE", "A PEM chain.")] = None,
    tls_key: Annotated[Path | None, _setting("tls-key", "FILE", "Its private key.")] = None,
    tls_client_ca: Annotated[
        Path | None, _setting("tls-client-ca", "FILE", "Accept its client certificates.")
    ] = None,
    tls_require_client: Annotated[
        bool, _setting("tls-require-client", None, "Refuse a client without a certificate.")
    ] = False,
    allow_origin: Annotated[
        list[str] | None, _setting("allow-origin", "URL", "Its pages may use the API. Repeatable.")
    ] = None,
    oidc_issuer: Annotated[
        list[str] | None, _setting("oidc-issuer", "URL", "Accept its tokens. Repeatable.")
    ] = None,
    oidc_audience: Annotated[
        str, _setting("oidc-audience", "TEXT", "{env} stands for the environment's name.")
    ] = "cornhill-{env}",
    oidc_client: Annotated[
        str, _setting("oidc-client", "ID", "The public client that the console signs in as.")
    ] = "cornhill-console",
    oidc_refresh_seconds: Annotated[
        int, _setting("oidc-refresh-seconds", "N", "How often to fetch issuers' keys.", least=1)
    ] = 60,
) -> None:
    """Run one environment for each FILE."""
    from cornhill.cli import serving
    from cornhill.gateway.tls import server_context

    deployment = serving.Deployment(
        host=host,
        port=port,
        fix_port=fix_port,
        advertise=advertise and advertise.removesuffix("/"),
        behind_proxy=behind_proxy,
        tls=server_context(tls_cert, tls_key, tls_client_ca, tls_require_client),
        origins=allow_origin or [],
        issuers=oidc_issuer or [],
        audience=oidc_audience,
        client_id=oidc_client,
        refresh_seconds=oidc_refresh_seconds,
    )
    serving.serve(files, data, deployment)


@app.command()
def token(
    subject: str,
    data: Data,
    role: Annotated[list[Role] | None, typer.Option(help="By default, trader.")] = None,
    hours: Annotated[float, typer.Option(min=0, max=1e6, help="How long it lasts.")] = 24,
    recover: Annotated[
        bool, typer.Option("--recover", help="For a lock-out: 15 minutes, for policies alone.")
    ] = False,
    certificate: Annotated[
        Path | None, typer.Option(help="Bind it to this client certificate.", metavar="FILE")
    ] = None,
    environment: Environment = None,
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
        print(issuer.issue(subject, role or [Role.TRADER], round(hours * 3600), bound_to))


@app.command()
def link(
    subject: str,
    data: Data,
    url: Url = f"http://127.0.0.1:{DEFAULT_PORT}",
    role: Annotated[list[Role] | None, typer.Option(help="By default, trader.")] = None,
    hours: Annotated[float, typer.Option(min=0, max=1e6, help="How long the session lasts.")] = 12,
    environment: Environment = None,
) -> None:
    """Print a link that signs SUBJECT in to the console, once, within 15 minutes."""
    from cornhill.access.keyring import Keyring
    from cornhill.access.links import new_link
    from cornhill.journal.reader import journal_id

    directory = _directory(data, environment)
    keyring = Keyring(directory, journal_id(directory))
    print(new_link(keyring, url, subject, role or [Role.TRADER], round(hours * 3600)))


@app.command()
def apply(
    file: Path,
    url: Url,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what FILE leaves out, but markets and assets.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Change nothing.")] = False,
) -> None:
    """Make a running venue match FILE, with the ops token in CORNHILL_TOKEN."""
    from cornhill.cli import applying

    applying.apply(file, url, prune, dry_run)


@app.command()
def import_days(file: Path, url: Url) -> None:
    """Import previous-day summaries from a CSV file, with the ops token in CORNHILL_TOKEN."""
    from cornhill.cli import applying

    applying.import_days(file, url)


@app.command()
def verify(data: Data, environment: Environment = None) -> None:
    """Check that the journal is whole, conserves money and replays."""
    from cornhill.journal.reader import durable_sequence
    from cornhill.venue.verification import verify

    for directory in _directories(data, environment):
        with progress_bar(directory.name, durable_sequence(directory)) as progress:
            verdict = verify(directory, progress)
        print(f"{directory.name}: {verdict}")


@app.command()
def backup(target: Path, data: Data, environment: Environment = None) -> None:
    """Copy the data to the directory TARGET, master key included, even while trading."""
    _copy(_directories(data, environment), target)


@app.command()
def restore(source: Path, data: Data, environment: Environment = None) -> None:
    """Copy the backup in SOURCE to a data directory that does not hold those environments."""
    _copy(_directories(source, environment), data)


@app.command()
def archive(data: Data, environment: Environment = None) -> None:
    """Compress the journal's old segments. A server may be running."""
    from cornhill.journal.copying import archive_journal

    for directory in _directories(data, environment):
        with progress_bar(directory.name, 100) as progress:
            count = archive_journal(directory, progress)
        print(f"{directory.name}: segments archived: {count}")


class Place(StrEnum):
    POSTGRES = "postgres"
    FILES = "files"


@app.command()
def move(
    to: Annotated[Place, typer.Option(help="Where it goes.")],
    data: Data,
    environment: Environment = None,
) -> None:
    """Move the journal to or from CORNHILL_JOURNAL_URL. Stop every node first."""
    from cornhill.journal.postgres.moving import move_to_files, move_to_postgres
    from cornhill.journal.reader import durable_sequence

    for directory in _directories(data, environment):
        with progress_bar(directory.name, durable_sequence(directory)) as progress:
            sequence = (move_to_files if to is Place.FILES else move_to_postgres)(
                directory, progress
            )
        print(f"{directory.name}: moved to {to}, up to sequence {sequence}")


def _copy(directories: list[Path], target: Path) -> None:
    from cornhill.venue.backups import copy_environment

    for directory in directories:
        with progress_bar(directory.name, 100) as progress:
            sequence = copy_environment(directory, target / directory.name, progress)
        print(f"{directory.name}: copied to {target / directory.name}, up to sequence {sequence}")


def _directories(data: Path, environment: str | None) -> list[Path]:
    return [_directory(data, environment)] if environment else _environments(data)


@app.command()
def export(
    data: Data,
    out: Annotated[Path, typer.Option(help="Where the files go.", metavar="DIR")] = Path("export"),
    environment: Environment = None,
) -> None:
    """Write trades, orders and the ledger as CSV. A server may be running."""
    from cornhill.cli import export

    export.export(_directory(data, environment), out)


@app.command()
def rebuild(data: Data, environment: Environment = None) -> None:
    """Make the store's tables again from the journal. Stop the server first."""
    from cornhill.cli import export

    export.rebuild(_directory(data, environment))


@app.command()
def replay(
    file: Path,
    adapter: Annotated[AdapterName, typer.Option(metavar="NAME", help=", ".join(AdapterName))],
    snapshots: Annotated[
        Path | None, typer.Option(help="The recorded snapshots, for binance.", metavar="FILE")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Run a recording through a feed adapter, and print the last quotes."""
    from cornhill.cli import replay

    replay.replay(file, adapter, snapshots, as_json)


@app.command()
def price(file: Path) -> None:
    """Print the options in a CSV file with their prices and Greeks."""
    from cornhill.cli import price

    price.price(file)


def _environments(data: Path) -> list[Path]:
    found = sorted({path.parent for path in data.glob("[!.]*/*journal*")})
    if not found:
        raise CornhillError(f"{data} holds no environment: give the --data that serve was given")
    return found


def _directory(data: Path, environment: str | None) -> Path:
    found = _environments(data)
    chosen = [path for path in found if environment in (None, path.name)]
    if len(chosen) != 1:
        names = ", ".join(path.name for path in found)
        raise CornhillError(f"choose an environment of {data} with --env: {names}")
    return chosen[0]
