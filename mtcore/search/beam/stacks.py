"""Cube pruning (Huang and Chiang 2007) over stacks of hypotheses that cover equally many words.

An edge is a grid: the hypotheses of one group down its rows, the options of one span across its
columns. A point's priority holds every feature but the models' use of context. Rows and
columns are sorted by their exact shares of it, so points leave the heap best first without a
record of those seen, and only a popped point is scored by the models.
"""

from typing import Any

import numpy as np

from mtcore.kernels.hashing import mix
from mtcore.kernels.heap import drop_top, push, replace_top
from mtcore.search.beam.coverage import cover, fill_futures, future_score, is_open
from mtcore.search.beam.ranking import sort_ranks
from mtcore.search.beam.records import (
    DISTORTION,
    FIRST_MODEL,
    NONE,
    ORIENTATIONS,
    SWAP,
    Lattice,
    Limits,
    Ranking,
    Sentence,
)
from mtcore.search.beam.reordering import orientations, shift_reduce, swap_start
from mtcore.search.beam.rules import may_follow, next_in_lead
from mtcore.search.beam.scorers import MOST_MOVES, Hooks, extend_one, extend_popped
from storage.jit import inline, leaf
from storage.probing import following, home

# A point is one integer: its edge, then its row and its column counted from the edge's last.
POINT_BITS = 20
POINT_MASK = (1 << POINT_BITS) - 1
FIRST_MOVES = 32  # that are popped together, before the beam's floor is known


@leaf
def begin_search(sentence: Sentence, ranking: Ranking, begin: np.ndarray, lattice: Lattice) -> None:
    """Make the stack of the empty hypothesis, whose features are in the states `begin`."""
    fill_futures(sentence.spans, ranking.best, lattice.futures)
    for slot in range(len(lattice.group_slots)):
        lattice.group_slots[slot] = lattice.hypothesis_slots[slot] = NONE
    empty, group = lattice.hypotheses[0], lattice.groups[0]
    empty.score, empty.back, empty.rival, empty.stop = 0.0, NONE, NONE, 0
    group.gap = group.mask = group.stop = group.block_stop = group.blocks = group.first_member = 0
    group.start = group.block_start = group.below = NONE
    group.members = 1
    for field in range(len(begin)):
        lattice.states[0, field] = begin[field]
    for turn in range(ORIENTATIONS):
        lattice.rows[turn, 0].score, lattice.rows[turn, 0].index = 0.0, 0
    lattice.stacks[0], lattice.stacks[1] = 0, 1


@leaf
def _open_edges(
    sentence: Sentence,
    ranking: Ranking,
    distortion_weight: float,
    limits: Limits,
    lattice: Lattice,
    covered: int,
) -> int:
    """Put the corner of each edge into stack `covered` on the heap. Returns how many there are."""
    spans, words, count = sentence.spans, len(sentence.spans), 0
    for length in range(1, min(spans.shape[1], covered) + 1):
        lead = next_in_lead(sentence, covered - length)
        is_ruled = sentence.is_ruled and lead == NONE
        for source in range(lattice.stacks[covered - length], lattice.stacks[covered - length + 1]):
            group = lattice.groups[source]
            if group.members == 0:
                continue
            # As in Moses, a jump must leave the first gap within the limit.
            last = min(group.gap + max(limits.distortion - length, 0), words - length)
            first, last = (group.gap, last) if lead == NONE else (lead, lead)
            for start in range(first, last + 1):
                phrase, jump, stop = (
                    spans[start, length - 1],
                    abs(start - group.stop),
                    start + length,
                )
                if phrase == NONE or (jump > limits.distortion and start > first):
                    continue
                if not is_open(group.mask, start - group.gap, length):
                    continue
                if is_ruled and not may_follow(
                    sentence, limits.distortion, group.gap, group.mask, group.stop, start, stop
                ):
                    continue
                gap, mask = cover(group.gap, group.mask, start, stop)
                future, distance = future_score(lattice.futures, words, gap, mask, stop)
                backward, forward = orientations(group, start, stop, limits.hierarchical)
                edge = lattice.edges[count]
                edge.source, edge.target, edge.start, edge.stop = source, NONE, start, stop
                edge.gap, edge.mask, edge.backward, edge.forward = gap, mask, backward, forward
                edge.distortion = -distortion_weight * jump
                edge.future = future - distortion_weight * distance
                edge.first_option = ranking.starts[phrase]
                edge.stop_option = ranking.starts[phrase + 1]
                edge.stop_member = group.first_member + group.members
                priority = (
                    lattice.rows[forward, group.first_member].score
                    + ranking.columns[backward, edge.first_option].score
                    + (edge.distortion + edge.future)
                )
                point = (count << POINT_BITS | group.members - 1) << POINT_BITS
                count = push(lattice.heap_keys, lattice.heap_items, count, priority, point)
    return count


@inline
def _find_group(lattice: Lattice, edge: Any, covered: int, hierarchical: bool) -> int:
    """The group of stack `covered` that an edge leads to, which is added if it is new."""
    groups, slots = lattice.groups, lattice.group_slots
    first, new = lattice.stacks[covered], lattice.stacks[covered + 1]
    group = groups[new]
    group.gap, group.mask, group.stop, group.future = edge.gap, edge.mask, edge.stop, edge.future
    group.start = swap_start(edge.gap, edge.mask, edge.start)
    group.members = group.blocks = 0
    if hierarchical:
        shift_reduce(groups, edge.source, edge.start, edge.stop, group)
    group.key = mix(mix(mix(mix(group.blocks, group.gap), group.mask), group.start), group.stop)
    slot = home(group.key, len(slots))
    while slots[slot] >= first:
        if groups[slots[slot]].key == group.key:
            return slots[slot]
        slot = following(slot, len(slots))
    slots[slot], lattice.stacks[covered + 1] = new, new + 1
    return new


@leaf
def _recombine(hypotheses: np.ndarray, slots: np.ndarray, first: int, new: int) -> None:
    """Join a hypothesis to those of its stack that have the same state, if there are any."""
    hypothesis = hypotheses[new]
    hypothesis.rival, hypothesis.beaten, hypothesis.ordered = NONE, False, False
    slot = home(hypothesis.key, len(slots))
    while slots[slot] >= first:
        holder = hypotheses[slots[slot]]
        if holder.key == hypothesis.key:
            if hypothesis.score <= holder.score:
                hypothesis.beaten, hypothesis.rival, holder.rival = True, holder.rival, new
                return
            holder.beaten, hypothesis.rival = True, slots[slot]
            break
        slot = following(slot, len(slots))
    slots[slot] = new


@inline
def _pop_point(ranking: Ranking, lattice: Lattice, size: int, into: Any) -> int:
    """Swap the best point for its neighbours, and describe it as POPPED. Returns the new size."""
    keys, points = lattice.heap_keys, lattice.heap_items
    into.priority, point = keys[0], points[0]
    into.edge = point >> 2 * POINT_BITS
    edge = lattice.edges[into.edge]
    rows, columns = lattice.rows[np.uint8(edge.forward)], ranking.columns[np.uint8(edge.backward)]
    row = np.uint32(edge.stop_member - 1 - (point >> POINT_BITS & POINT_MASK))
    column = np.uint32(edge.first_option + (point & POINT_MASK))
    into.back, into.option = rows[row].index, columns[column].index
    option, fixed = ranking.options[into.option], edge.distortion + edge.future
    into.score = (
        rows[row].score + edge.distortion + option.score + option.backward[np.uint8(edge.backward)]
    )
    if column + 1 < edge.stop_option:
        priority = rows[row].score + columns[np.uint32(column + 1)].score + fixed
        replace_top(keys, points, size, priority, point + 1)
    else:
        size = drop_top(keys, points, size)
    if (column == edge.first_option) & (row + 1 < edge.stop_member):
        priority = rows[np.uint32(row + 1)].score + columns[column].score + fixed
        size = push(keys, points, size, priority, point - (1 << POINT_BITS))
    return size


@inline
def _describe(move: Any, sentence: Sentence, group: Any, edge: Any, pair: int) -> None:
    move.pair, move.start, move.stop = pair, edge.start, edge.stop
    move.gap, move.mask = group.gap, group.mask
    move.first_source, move.length = sentence.first_source, len(sentence.spans)
    move.complete = edge.gap == len(sentence.spans)


@leaf
def _fill_stack(
    sentence: Sentence,
    ranking: Ranking,
    hooks: Hooks,
    weights: np.ndarray,
    limits: Limits,
    lattice: Lattice,
    covered: int,
    size: int,
    first: int,
) -> tuple[int, float]:
    """Pop points into hypotheses numbered from `first`. Returns their end, and the beam's floor."""
    lattice.stacks[covered + 1] = lattice.stacks[covered]
    new, best, complete = first, -np.inf, covered == len(sentence.spans)
    left, most = limits.pops, FIRST_MOVES
    while left and size:
        # The floor only rises, so no point that is needed stays behind.
        count = 0
        while count < min(most, left) and size and lattice.heap_keys[0] >= best - limits.beam:
            size = _pop_point(ranking, lattice, size, hooks.popped[count])
            hooks.pairs[count] = ranking.options[hooks.popped[count].option].pair
            count += 1
        extend_popped(hooks, lattice.states, count, complete)
        left, most = left - count if count == most else 0, min(2 * most, MOST_MOVES)
        for move in range(count):
            point = hooks.popped[move]
            if point.priority < best - limits.beam:
                return new, best - limits.beam
            edge, score = lattice.edges[point.edge], point.score
            if hooks.any_single:
                _describe(
                    hooks.move[0], sentence, lattice.groups[edge.source], edge, hooks.pairs[move]
                )
            extend_one(hooks, lattice.states, lattice.model_scores, move, new)
            for own in range(lattice.model_scores.shape[1]):
                score += weights[FIRST_MODEL + own] * lattice.model_scores[np.uint64(new), own]
            if score + edge.future >= best - limits.beam:
                best = max(best, score + edge.future)
                if edge.target == NONE:
                    edge.target = _find_group(lattice, edge, covered, limits.hierarchical)
                _add_hypothesis(ranking, lattice, point, score, complete, first, new)
                new += 1
    return new, best - limits.beam


@inline
def _add_hypothesis(
    ranking: Ranking,
    lattice: Lattice,
    point: Any,
    score: float,
    complete: bool,
    first: int,
    new: int,
) -> None:
    hypothesis, edge = lattice.hypotheses[np.uint64(new)], lattice.edges[point.edge]
    hypothesis.score, hypothesis.back, hypothesis.option = score, point.back, point.option
    hypothesis.group, hypothesis.start, hypothesis.stop = edge.target, edge.start, edge.stop
    hypothesis.backward, hypothesis.forward = edge.backward, edge.forward
    key = ranking.options[point.option].tail
    for field in range(lattice.states.shape[1]):
        key = mix(key, lattice.states[np.uint64(new), field])
    # Nothing follows a complete hypothesis, so all of them are rivals.
    hypothesis.key = 0 if complete else mix(key, edge.target)
    _recombine(lattice.hypotheses, lattice.hypothesis_slots, first, new)


@leaf
def _close_stack(
    options: np.ndarray, lattice: Lattice, covered: int, first: int, stop: int, floor: float
) -> None:
    """List each group's surviving hypotheses, best first for each orientation that may follow."""
    hypotheses, groups, rows = lattice.hypotheses, lattice.groups, lattice.rows
    for index in range(first, stop):
        hypothesis = hypotheses[index]
        group = groups[hypothesis.group]
        hypothesis.beaten |= hypothesis.score + group.future < floor
        group.members += not hypothesis.beaten
    row = first
    for index in range(lattice.stacks[covered], lattice.stacks[covered + 1]):
        groups[index].first_member = row
        row += groups[index].members
        groups[index].members = 0
    for index in range(first, stop):
        hypothesis = hypotheses[index]
        if not hypothesis.beaten:
            group = groups[hypothesis.group]
            for turn in range(ORIENTATIONS):
                rank = rows[turn, group.first_member + group.members]
                rank.score = hypothesis.score + options[hypothesis.option].forward[turn]
                rank.index = index
            group.members += 1
    for index in range(lattice.stacks[covered], lattice.stacks[covered + 1]):
        group = groups[index]
        for turn in range(ORIENTATIONS):
            if group.members > 1 and (turn != SWAP or group.start != NONE):
                sort_ranks(rows[turn], group.first_member, group.first_member + group.members)


@leaf
def coming_moves(
    sentence: Sentence,
    ranking: Ranking,
    weights: np.ndarray,
    limits: Limits,
    lattice: Lattice,
    covered: int,
    moves: np.ndarray,
    popped: np.ndarray,
) -> int:
    """List the moves that `search_stack` may make, and each as POPPED. Returns how many."""
    size = _open_edges(sentence, ranking, weights[DISTORTION], limits, lattice, covered)
    count = 0
    while size and count < limits.pops:
        point = popped[count]
        size = _pop_point(ranking, lattice, size, point)
        edge, pair = lattice.edges[point.edge], ranking.options[point.option].pair
        _describe(moves[count], sentence, lattice.groups[edge.source], edge, pair)
        count += 1
    return count


@leaf
def search_stack(
    sentence: Sentence,
    ranking: Ranking,
    hooks: Hooks,
    weights: np.ndarray,
    limits: Limits,
    lattice: Lattice,
    covered: int,
    first: int,
) -> int:
    """Fill stack `covered` with hypotheses numbered from `first`. Returns the number after them.

    For the last stack it returns the best complete hypothesis. There is always one: every word
    has an option, and neither a jump nor a rule strands the first gap.
    """
    size = _open_edges(sentence, ranking, weights[DISTORTION], limits, lattice, covered)
    stop, floor = _fill_stack(
        sentence, ranking, hooks, weights, limits, lattice, covered, size, first
    )
    if covered < len(sentence.spans):
        _close_stack(ranking.options, lattice, covered, first, stop, floor)
        return stop
    while lattice.hypotheses[first].beaten:
        first += 1
    return first
