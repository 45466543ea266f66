from hypothesis import given
from hypothesis import strategies as st

from watermamba_ros.feed.capture import Capture
from watermamba_ros.feed.pairing import MAX_BYTES, PATIENCE, Pairing


def capture(eye, stamp, clock, tag=None, size=1):
    return Capture(str(eye), None, stamp, clock, tag, size)


def pair_up(arrivals):
    """The pairs and the drops, as indices into the (eye, stamp, clock) arrivals."""
    drops = []
    pairing = Pairing(lambda dropped: drops.append(dropped.tag))
    pairs = [pairing.add(each[0], capture(*each, index), 0.005) for index, each in enumerate(arrivals)]
    pairing.clear()
    return [(pair[0].tag, pair[1].tag) for pair in pairs if pair], drops


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6), st.integers(0, 4)), max_size=60))
def test_every_frame_is_paired_once_and_in_order_or_counted_as_dropped(arrivals):
    pairs, drops = pair_up(arrivals)
    assert sorted([*drops, *(index for pair in pairs for index in pair)]) == list(range(len(arrivals)))
    for eye, indices in enumerate(zip(*pairs, strict=True)):
        assert list(indices) == sorted(indices)
        assert {arrivals[index][0] for index in indices} == {eye}


def test_one_eye_may_lose_a_frame_and_a_bag_may_loop():
    assert pair_up([(0, 1, 0), (0, 2, 0), (0, 3, 0), (1, 1.004, 0), (1, 3, 0)]) == ([(0, 3), (2, 4)], [1])
    assert pair_up([(0, 9, 0), (0, 1, 0), (1, 1, 0)]) == ([(1, 2)], [0])
    assert pair_up([(0, 1, 0), (1, 1.006, 0)]) == ([], [0, 1])


def test_one_eye_may_arrive_many_frames_late():
    arrivals = [(eye, 1 + frame / 30, (frame + 45 * eye) / 30) for frame in range(200) for eye in (0, 1)]
    pairs, drops = pair_up(sorted(arrivals, key=lambda arrival: arrival[2]))
    assert (len(pairs), drops) == (200, [])


def test_without_stamps_frames_pair_by_arrival_even_after_a_loss():
    arrivals = [(eye, 0, frame / 30 + eye * 0.008) for frame in range(20) for eye in (0, 1)]
    del arrivals[10]
    pairs, drops = pair_up(arrivals)
    assert drops == [10]
    assert all(0 < arrivals[right][2] - arrivals[left][2] < 0.01 for left, right in pairs)


def test_the_wait_for_a_dead_eye_is_bounded_by_time_and_by_memory():
    for step, size, kept in [(PATIENCE / 8, 1, 9), (0, MAX_BYTES // 4, 4)]:
        drops = []
        pairing = Pairing(drops.append)
        for frame in range(100):
            pairing.add(0, capture(0, frame + 1, frame * step, size=size), 0.005)
        assert len(drops) == 100 - kept
