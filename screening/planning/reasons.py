"""Why a candidate advances, needs a retest or is dropped."""

REASONS = {
    "beats the reference": "advance",
    "rests on its only well": "retest",
    "rests on one of wells that disagree": "retest",
    "its batches disagree": "retest",
    "its batch is not linked to the control": "retest",
    "may owe its lead to its place on the plate": "retest",
    "may owe its lead to the control in its batch": "retest",
    "too close to call": "retest",
    "beats the reference, but others fill the budget": "drop",
    "unlikely to beat the reference": "drop",
    "unlikely to be among the best": "drop",
    "not among the leaders, on an unrepeated reading": "drop",
}
"""Each reason, and the decision that it leads to."""
PICKED, ONE_WELL, DISAGREE, DISPUTED, UNLINKED, PLACED, LIFTED, *_OTHERS = REASONS
CLOSE, NO_ROOM, UNLIKELY, OUTRANKED, UNREPEATED = _OTHERS
UNCONFIRMED = (ONE_WELL, DISAGREE, DISPUTED, UNLINKED, PLACED, LIFTED)
"""The reasons for which a plan must give a leader more wells."""
