"""The kernels of history expansion.

A *node* is a lattice state with one history, and a *link* a copy of an arc that leaves a node. A
state's *level* is the most words on any path to it, so all links into a level are known once the
levels below have been scored. A link's *promise* is the cost of the best complete path through it:
real up to its end, estimated from there on. Every path crosses every level, and a level's *floor*
is the best promise among the links that cross into it or over it. Beams are measured from there.
"""

import numpy as np

from rescore.lattice.assemble import NO_STATE
from rescore.lattice.batch import EPSILON
from rflm.runtime.arrays import Floats, Ints
from rflm.runtime.kernels import kernel, step

NO_LINK = -1
SUFFIX_WORDS, _SUFFIX_BITS = 5, 12

STATE = np.dtype(
    [
        ("remaining", "f8"),  # The estimated cost to the end.
        ("widening", "f8"),  # A factor on every beam.
        ("arrivals", "i4"),  # The last link to arrive.
        ("floor", "i4"),  # Where its level's floor is.
        ("lattice", "i4"),
        ("level", "i4"),
    ]
)
LINK = np.dtype(
    [
        ("so_far", "f8"),  # The least cost from the start to its end.
        ("suffix", "i8"),  # Hashes of its last words, the latest in the lowest bits.
        ("arc", "i4"),
        ("source", "i4"),
        ("target", "i4"),
        ("history", "i4"),  # The model's state at its end.
        ("previous", "i4"),  # The link that arrived at the same state before it.
        ("cost", "f4"),  # The model's cost.
    ]
)
HISTORY = np.dtype(
    [
        ("key", "i4"),  # The number of this history's merge key.
        ("rival", "i4"),  # Scratch, for the key of this number: its place among a state's rivals.
    ]
)
RIVAL = np.dtype(
    [
        ("link", "i4"),  # The best link with this key.
        ("key", "i4"),
        ("node", "i4"),  # Among the state's nodes, its own or the one that it joins.
        ("shared", "i4"),  # The last words that it shares with that node, or _OWN_NODE.
    ]
)
_OWN_NODE = SUFFIX_WORDS + 1


@kernel
def find_levels(
    state_starts: Ints, arc_starts: Ints, targets: Ints, words: Ints, remaining: Floats
) -> np.ndarray:
    """The `STATE` records of a batch."""
    states = np.zeros(len(remaining), STATE)
    for lattice in range(len(state_starts) - 1):
        for number in range(state_starts[lattice], state_starts[lattice + 1]):
            state = states[number]
            state["remaining"], state["arrivals"] = remaining[number], NO_LINK
            state["floor"], state["lattice"] = state_starts[lattice] + state["level"], lattice
            for arc in range(arc_starts[number], arc_starts[number + 1]):
                target = states[targets[arc]]
                target["level"] = max(target["level"], state["level"] + (words[arc] != EPSILON))
    return states


@step
def _arrive(links: np.ndarray, number: int, state: np.ndarray, floors: Floats, below: int) -> None:
    """Add a scored link to a state's arrivals, and to the floors above the one at `below`."""
    links[number]["previous"], state["arrivals"] = state["arrivals"], number
    promise, floor = links[number]["so_far"] + state["remaining"], np.int64(state["floor"])
    # What crosses a level crosses the nearer ones too, so floors only fall on the way back.
    while floor > below and promise < floors[floor]:
        floors[floor] = promise
        floor -= 1


@step
def _find_rivals(links: np.ndarray, last: int, histories: np.ndarray, rivals: np.ndarray) -> int:
    """List the best of a state's arrivals for each key. Each arrival's target becomes its rival."""
    count = 0
    while last != NO_LINK:
        link = links[last]
        key = histories[link["history"]]["key"]
        place = histories[key]["rival"]
        if not (0 <= place < count and rivals[place]["key"] == key):
            place = histories[key]["rival"] = count
            rivals[place]["link"], rivals[place]["key"] = last, key
            rivals[place]["node"], rivals[place]["shared"] = place, _OWN_NODE
            count += 1
        elif link["so_far"] <= links[rivals[place]["link"]]["so_far"]:
            rivals[place]["link"] = last
        link["target"], last = place, link["previous"]
    return count


@step
def _shared_words(suffix: int, other: int) -> int:
    shared, difference = 0, suffix ^ other
    while shared < SUFFIX_WORDS and difference & ((1 << _SUFFIX_BITS) - 1) == 0:
        shared, difference = shared + 1, difference >> _SUFFIX_BITS
    return shared


@step
def _choose_nodes(
    links: np.ndarray,
    rivals: np.ndarray,
    par: float,
    history_beams: Floats,
    most: int,
    widening: float,
) -> int:
    """Give nodes to the best rivals, and join each other to the node that ends most like it.

    A rival needs a cost within `history_beams[n]` of `par`, if it shares n last words with a node.
    """
    for rival in rivals:
        rival["shared"] = -1
    for node in range(most):
        best, least = -1, np.inf
        for place in range(len(rivals)):
            shared, cost = rivals[place]["shared"], links[rivals[place]["link"]]["so_far"]
            waiting = shared < _OWN_NODE and cost < least
            if waiting and (node == 0 or cost <= par + widening * history_beams[shared]):
                best, least = place, cost
        if best < 0:
            return node
        rivals[best]["node"], rivals[best]["shared"] = node, _OWN_NODE
        suffix = links[rivals[best]["link"]]["suffix"]
        for rival in rivals:
            shared = _shared_words(suffix, links[rival["link"]]["suffix"])
            if shared > rival["shared"]:
                rival["node"], rival["shared"] = node, shared
    return most


@kernel
def expand_states(
    due: Ints,
    arc_starts: Ints,
    targets: Ints,
    words: Ints,
    model_words: Ints,
    fixed_costs: Floats,
    estimates: Floats,
    states: np.ndarray,
    floors: Floats,
    histories: np.ndarray,
    rivals: np.ndarray,
    links: np.ndarray,
    link_count: int,
    node_count: int,
    questions: Ints,
    beam: float,
    history_beams: Floats,
    most_histories: int,
) -> tuple[int, int, int, int]:
    """Make the nodes of the `due` states of one level, and the links that leave them.

    Link `i`'s history and word go to `questions[i]`. Stops early if `links` is too short.
    Returns the states done, the links that the next would need, and the new counts.
    """
    for done in range(len(due)):
        state, first, last = states[due[done]], arc_starts[due[done]], arc_starts[due[done] + 1]
        count = nodes = _find_rivals(links, state["arrivals"], histories, rivals)
        floor, widening = floors[state["floor"]], state["widening"]
        if most_histories and count > 1:
            par = floor - state["remaining"]
            nodes = _choose_nodes(
                links, rivals[:count], par, history_beams, most_histories, widening
            )
        if link_count + nodes * (last - first) > len(links):
            return done, nodes * (last - first), link_count, node_count
        arrival = state["arrivals"]
        while arrival != NO_LINK:
            links[arrival]["target"] = node_count + rivals[links[arrival]["target"]]["node"]
            arrival = links[arrival]["previous"]
        for rival in rivals[:count]:
            if rival["shared"] != _OWN_NODE:
                continue
            into = links[rival["link"]]
            for arc in range(first, last):
                so_far, target = into["so_far"] + fixed_costs[arc], states[targets[arc]]
                if so_far + estimates[arc] + target["remaining"] > floor + widening * beam:
                    continue
                link = links[link_count]
                link["so_far"], link["suffix"] = so_far, into["suffix"]
                link["arc"], link["history"], link["cost"] = arc, into["history"], 0.0
                link["source"], link["target"] = node_count + rival["node"], NO_STATE
                questions[link_count, 0] = into["history"]
                questions[link_count, 1] = model_words[arc]
                if words[arc] == EPSILON:
                    _arrive(links, link_count, target, floors, int(np.int64(state["floor"])))
                link_count += 1
        node_count += nodes
    return len(due), 0, link_count, node_count


@kernel
def deliver(
    asking: Ints,
    answers: Ints,
    answer_costs: Floats,
    answer_histories: Ints,
    share: float,
    level: int,
    targets: Ints,
    words: Ints,
    states: np.ndarray,
    floors: Floats,
    links: np.ndarray,
) -> None:
    """Give the links `asking`, which leave `level`, the model's `answers`, and let them arrive."""
    for place in range(len(asking)):
        link, answer = links[asking[place]], answers[place]
        link["cost"], link["history"] = answer_costs[answer], answer_histories[answer]
        if link["cost"] == link["cost"]:  # NaN marks a lattice for the caller, and costs nothing.
            link["so_far"] += share * link["cost"]
        word, state = words[link["arc"]], states[targets[link["arc"]]]
        code = (word * 2654435761 >> 16) & ((1 << _SUFFIX_BITS) - 1)
        link["suffix"] = link["suffix"] << _SUFFIX_BITS | code
        _arrive(links, asking[place], state, floors, state["floor"] - state["level"] + level)
