"""Which row of the Gram matrix lies in which slot of the memory set aside for kernel values."""

import numpy as np

from tuner.svm.compiler import helper

#: Rows of the `ledger` array. It starts as all -1.
SLOT_OF_ROW, ROW_IN_SLOT, LAST_USED, MISSING, MISSING_SLOTS, COUNTERS = range(6)
_CLOCK, _HAND = range(2)


@helper
def admit(ledger: np.ndarray, capacity: int, wanted: np.ndarray, count: int) -> int:
    """Give a slot to each of the first `count` wanted rows, and list those that are still to fill.

    Slots are reused in turn, skipping the wanted rows' own. Returns the length of the list.
    """
    slots, owners, last_used = ledger[SLOT_OF_ROW], ledger[ROW_IN_SLOT], ledger[LAST_USED]
    ledger[COUNTERS, _CLOCK] += 1
    now, hand, n_missing = ledger[COUNTERS, _CLOCK], ledger[COUNTERS, _HAND], 0
    for m in range(count):
        if slots[wanted[m]] >= 0:
            last_used[slots[wanted[m]]] = now
        else:
            ledger[MISSING, n_missing] = wanted[m]
            n_missing += 1
    for m in range(n_missing):
        hand = (hand + 1) % capacity
        while last_used[hand] == now:
            hand = (hand + 1) % capacity
        if owners[hand] >= 0:
            slots[owners[hand]] = -1
        owners[hand], last_used[hand] = ledger[MISSING, m], now
        slots[owners[hand]] = ledger[MISSING_SLOTS, m] = hand
    ledger[COUNTERS, _HAND] = hand
    return n_missing


@helper
def admit_all(ledger: np.ndarray, n_rows: int) -> None:
    """Put every row in the slot of its own number, and list them all as still to fill."""
    for row in range(n_rows):
        ledger[SLOT_OF_ROW, row] = ledger[MISSING, row] = ledger[MISSING_SLOTS, row] = row
