"""Opening a language model for lattices, which may need their word table."""

from rescore.formats.const_arpa import is_const_arpa, read_const_arpa
from rescore.formats.symbols import WordTable
from rescore.rescoring.options import Route
from rflm.loading import load_model
from rflm.model import WordModel
from rflm.runtime.errors import InputError
from rflm.runtime.files import PathLike


def load_lm(source: PathLike | WordModel, words: WordTable, jobs: int | None = None) -> WordModel:
    """One of our models, an ARPA file, or a `G.carpa` over `words`."""
    if isinstance(source, WordModel):
        return source
    return (
        read_const_arpa(source, words, jobs) if is_const_arpa(source) else load_model(source, jobs)
    )


def route_of(old_lm: PathLike | WordModel, route: Route | None) -> Route:
    """`route`, or the way in which such an LM gets into lattices: no decoder uses a `G.carpa`."""
    if route not in (None, *Route):
        raise InputError(f"--old-lm-route is {route}: give cheapest or backoff")
    return route or (Route.BACKOFF if is_const_arpa(old_lm) else Route.CHEAPEST)
