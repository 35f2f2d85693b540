import pytest

from hypnic.errors import Conflict
from hypnic.schemas.jobs import PretrainRequest, WakeSleepRequest
from hypnic.service import submission


class LaterPretrainRequest(PretrainRequest):
    """As a later release might have it: with another default, and a new option."""

    use_labels: bool = False
    optimiser: str = "adam"


def test_a_key_stands_for_what_was_sent_whatever_the_defaults(lab):
    sent = {"dataset": lab.dataset("one"), "hidden": [2], "momentum": {"steps": {1: 0.5, 4: 0.9}}}

    def submit(request):
        with lab.database.write() as session:
            return submission.submit(session, lab.settings, lab.user("one"), request, "key").id

    job = submit(PretrainRequest(**sent))
    assert submit(LaterPretrainRequest(**sent)) == job
    assert submit(PretrainRequest(**sent | {"momentum": {"steps": {4: 0.9, 1: 0.5}}, "seed": None})) == job
    for other in (WakeSleepRequest(**sent), LaterPretrainRequest(**sent, optimiser="sgd")):
        with pytest.raises(Conflict, match=job):
            submit(other)
