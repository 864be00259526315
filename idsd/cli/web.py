"""`idsd web`"""

import contextlib
import gc
import signal
import threading
from pathlib import Path

import click

from idsd.cli import options, store_options
from idsd.cli.hosts import host_names, rules
from idsd.common.addresses import host_and_port
from idsd.config import find_settings, load_settings
from idsd.outputs.addresses import parse_console_url
from idsd.service.logs import log_to_stderr

FILE = click.Path(dir_okay=False, path_type=Path)
GC_THRESHOLD = 200_000  # with the default, collecting takes a third of a large inbox's time


def listen_address(text: str) -> tuple[str, int]:
    """Port 0 lets the system choose."""
    if text.endswith(":0") and (found := host_and_port(text.removesuffix(":0"), 1)):
        return found[0], 0
    if found := host_and_port(text, None):
        return found
    raise ValueError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:9466")


@click.command(name="web")
@click.option(
    "--listen",
    type=listen_address,
    default="127.0.0.1:9466",
    show_default=True,
    metavar="HOST:PORT",
    help="Any address but loopback needs TLS.",
)
@click.option("--tls-cert", type=FILE, metavar="FILE", help="The certificate chain, in PEM.")
@click.option("--tls-key", type=FILE, metavar="FILE", help="Its private key, in PEM.")
@click.option(
    "--url",
    type=parse_console_url,
    metavar="URL",
    help="Where people reach the console, if by another name or through a proxy. "
    "By default the setting outputs.console_url.",
)
@click.option(
    "--link-file",
    type=FILE,
    metavar="FILE",
    help="Keep the link in FILE, so that it stays the same after a restart.",
)
@store_options.states_option
@options.config_option
def command(
    listen: tuple[str, int],
    tls_cert: Path | None,
    tls_key: Path | None,
    url: str | None,
    link_file: Path | None,
    states: tuple[str, ...],
    config: Path | None,
) -> None:
    """Serve the web console, for reviewing incidents and hosts.

    It prints a link with a secret. Only browsers that have opened that link get an answer.
    """
    if bool(tls_cert) != bool(tls_key):
        raise click.UsageError("--tls-cert and --tls-key go together.")
    from idsd.web.server import listening  # Flask is slow to import
    from idsd.web.site import Site

    log_to_stderr()
    if not url and (usual := load_settings(find_settings(config)).outputs.console_url):
        url = parse_console_url(usual)
    site = Site(store_options.state_folders(states, config), host_names(config), rules(config))
    with site.stores():
        pass  # refuses a folder without a store now, and not at the first request
    tls = (tls_cert, tls_key) if tls_cert and tls_key else None
    gc.set_threshold(GC_THRESHOLD)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        listening(site, *listen, url=url, tls=tls, link_file=link_file) as (server, link),
    ):
        click.echo(link)
        click.echo("Open that link in a browser. Ctrl-C stops the console.", err=True)
        threading.Thread(target=site.warm_up, daemon=True).start()
        server.serve()
