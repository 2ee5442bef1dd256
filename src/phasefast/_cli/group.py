"""The `phasefast` command. Each subcommand imports its heavy libraries only when it runs."""

import signal
import threading
from functools import partial

import click

from phasefast import __version__
from phasefast._cli import (
    declick,
    demo,
    denoise,
    info,
    invert,
    learn,
    refine,
    rotate,
    separate,
    stretch,
)
from phasefast._cli.listening import listen, report


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        # Being told to end is treated as Ctrl-C is, so that partial files are removed.
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, signal.default_int_handler)
                    ctx.call_on_close(partial(signal.signal, number, signal.SIG_DFL))
        try:
            return super().invoke(ctx)
        except MemoryError:
            raise click.ClickException("there is not enough memory for audio this long") from None
        except ValueError as error:  # the library's refusals name their cause
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_Commands,
    commands=[
        declick.declick,
        demo.demo,
        denoise.denoise,
        info.info,
        invert.invert,
        learn.learn,
        listen.listen,
        report.listen_report,
        refine.refine,
        rotate.rotate,
        separate.separate,
        stretch.stretch,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="phasefast")
def phasefast() -> None:
    """Fast tools for the phase of audio."""
