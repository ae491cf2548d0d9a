"""Random candidates, with all that the format allows: nested, shared and summed AES calls."""

from hypothesis import strategies as st

from unimac_lab.candidate import Aes, Candidate


def _sums(terms):
    return st.lists(terms, min_size=1, max_size=3, unique=True).map(tuple)


@st.composite
def candidates(draw):
    message = [f"m{i}" for i in range(draw(st.integers(1, 2)))]
    state = [f"X{i}" for i in range(draw(st.integers(1, 3)))]
    memory = [f"R{i}" for i in range(draw(st.integers(0, 2)))]
    names = st.sampled_from(message + state + memory)
    calls = [Aes((state[0],))]
    for _ in range(draw(st.integers(0, 2))):
        calls.append(Aes(draw(_sums(names | st.sampled_from(tuple(calls))))))
    updates = {wire: draw(_sums(names | st.sampled_from(calls))) for wire in state}
    updates[state[0]] = (calls[-1], message[0])
    schedule = {wire: draw(_sums(st.sampled_from(message + memory))) for wire in memory}
    return Candidate("random", tuple(message), updates, schedule)
