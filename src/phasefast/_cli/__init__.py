"""The `phasefast` command."""

import click

from phasefast import __version__
from phasefast._cli.demo import demo


@click.group(commands=[demo], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="phasefast")
def main() -> None:
    """Fast tools for the phase of audio."""
