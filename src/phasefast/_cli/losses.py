"""The one decision on lost data: the command stops, unless the user has allowed it."""

import click

from phasefast._cli.terminal import warn

_ALLOWED, _SAID = "phasefast.allow_loss", "phasefast.said"


def _remember(context: click.Context, _option: click.Parameter, allowed: bool) -> None:
    context.meta[_ALLOWED] = allowed


option = click.option(
    "--allow-loss",
    is_flag=True,
    expose_value=False,
    callback=_remember,
    help="Go on, with a warning, where an input is damaged or a result holds less than its input.",
)


def refuse(loss: str, allowing: str) -> None:
    """`allowing` says what `--allow-loss` would do, as in "reads the rest"."""
    if not click.get_current_context().meta.get(_ALLOWED):
        raise click.ClickException(f"{loss}; --allow-loss {allowing}")
    mention(loss)


def mention(loss: str) -> None:
    """Once, though a file may be read or written several times."""
    said = click.get_current_context().meta.setdefault(_SAID, set())
    if loss not in said:
        said.add(loss)
        warn(loss)
