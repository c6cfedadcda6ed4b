"""The `rescore` program. Its modules import nothing slow until a command runs."""

from rescore.cli import dropins, job, lattices, scoring, tools, tuning
from rflm.runtime.program import new_program, run_program

program = new_program("Rescore speech recognition output, and measure what that gains.")
program.command()(job.run)
program.command()(lattices.apply)
program.command()(tuning.tune)
program.command()(tuning.decode)
program.command()(lattices.convert)
program.command()(scoring.score)
program.command()(scoring.compare)
program.command()(dropins.score_grid)
program.add_typer(dropins.scripts, name="drop-in", hidden=True)
program.command()(tools.oracle)
program.command()(tools.nbest)
program.command()(tools.prune)
program.command()(tools.stats)
program.command()(tools.posteriors)
program.command()(tools.ctm)
program.command()(tools.draw)


def main() -> None:
    run_program(program, "rescore")
