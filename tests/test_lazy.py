import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sepcore.lazy import cached_property


def test_instances_work_out_their_values_side_by_side_and_once():
    both_inside = threading.Barrier(2, timeout=30)

    @dataclass(frozen=True)
    class Slow:
        @cached_property
        def value(self):
            return [both_inside.wait()]

    pair = Slow(), Slow()
    with ThreadPoolExecutor(2) as pool:
        values = list(pool.map(lambda each: each.value, pair))
    assert sorted(values) == [[0], [1]]
    assert all(each.value is value for each, value in zip(pair, values, strict=True))
