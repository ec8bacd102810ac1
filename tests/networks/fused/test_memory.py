"""The pool of tapes."""

from forecast_cli.networks.fused.memory import TapePool


def test_tape_pool_evicts_and_reuses_the_oldest_pending_tape():
    pool, tapes, tape_ids = TapePool(max_pending=2), [], []
    for _ in range(10):
        tapes.append(pool.acquire(100))
        tape_ids.append(pool.put(tapes[-1]))
    assert len(set(map(id, tapes))) == 2
    assert pool.pop(tape_ids[0]) is None
    assert pool.pop(tape_ids[-1]) is tapes[-1]
