import contextlib
import re
import shutil

import click

from gpumatrix.commands.options import engine_option, say
from gpumatrix.errors import HostError

# A name that we give, with the content key that no person would type.
_OUR_TAG = re.compile(
    r"(localhost/)?(gpumatrix:cuda.+-[0-9a-f]{12}|gpumatrix-layer:[a-z]+-[0-9a-f-]{16,}|gpumatrix-base:bookworm)"
)


def _clean_engine(required: bool, dry_run: bool) -> None:
    from gpumatrix.engines.docker import janitor
    from gpumatrix.engines.docker.client import Client

    try:
        client = Client()
    except HostError as error:
        if required:
            raise
        say(f"{error} No images were looked for.")
        return
    if not dry_run:
        janitor.sweep(client)
    for tag in filter(_OUR_TAG.fullmatch, client.tags()):
        try:
            if not dry_run:
                client.remove_image(tag)
            click.echo(f"{'would remove' if dry_run else 'removed'} {tag}")
        except HostError as error:
            say(f"kept {tag}: {error}")


@click.command()
@engine_option
@click.option("--dry-run", is_flag=True, help="Only list what would be removed.")
def command(engine: str, dry_run: bool) -> None:
    """Remove gpumatrix's images, containers and cache. Output folders and your locks stay."""
    from gpumatrix.engines.owner import living
    from gpumatrix.paths import store_dir

    cached = store_dir().exists()
    if not dry_run and living():
        raise HostError(f"Another gpumatrix is using {store_dir()}. Let it finish first.")
    if engine != "local":
        _clean_engine(engine == "docker", dry_run)
    if not dry_run and (engine != "docker" or not cached):
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(store_dir())
    if cached and engine != "docker":
        click.echo(f"{'would remove' if dry_run else 'removed'} {store_dir()}")
