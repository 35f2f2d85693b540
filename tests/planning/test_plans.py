import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.data.columns.transform import profile
from hypnic.data.table import Table
from hypnic.errors import InvalidRequest, Mismatch, NotFound
from hypnic.planning.catalog import DatasetEntry, ModelEntry
from hypnic.planning.kinds import make_plan
from hypnic.schemas.jobs import REQUESTS, JobRequest, Kind
from hypnic.spec.model import Family
from hypnic.store.database.tables import JobRow

BITS = profile(Table(np.random.default_rng(0).integers(2, size=(400, 6)).astype(np.uint8), (6,)))


class Catalog:
    """Some data sets, and the model of each plan that has been made."""

    def __init__(self):
        self.datasets = {
            "labelled": DatasetEntry("labelled", BITS.model_copy(update={"classes": ["a", "b"]}), "first", 2400),
            "plain": DatasetEntry("plain", BITS, "second", 2400),
            "plain again": DatasetEntry("plain again", BITS, "second", 2400),
        }
        self.models = {}

    def dataset(self, id):
        if id not in self.datasets:
            raise NotFound(id)
        return self.datasets[id]

    def model(self, name):
        return self.models[name]

    def plan(self, kind, dataset, **fields):
        plan = make_plan(REQUESTS[kind](dataset=dataset, **fields), self)
        if plan.makes_model:
            self.models["last"] = ModelEntry("last", plan.spec, plan.dataset, plan.held_out)
        return plan


@pytest.mark.parametrize("kind", Kind)
def test_every_kind_has_a_plan_that_keeps_its_options_and_can_be_stored_and_run(kind):
    from hypnic.worker.trainer.runs.base import start_run

    catalog = Catalog()
    catalog.plan("pretrain", "labelled", hidden=[3, 2])
    plan = catalog.plan(kind, "labelled", model="last")
    assert plan.kind == kind
    assert type(plan) in start_run.registry
    assert JobRow(plan=plan).plan == plan
    options = REQUESTS[kind].model_fields.keys() - JobRequest.model_fields.keys() - {"model", "hidden", "use_labels"}
    assert options <= type(plan.options).model_fields.keys()


def test_a_parents_kind_of_hidden_unit_goes_to_new_layers_and_may_rule_out_finetuning():
    catalog = Catalog()
    spec = catalog.plan("pretrain", "plain", hidden=[3]).spec.model_copy(update={"hidden_kind": "gaussian"})
    catalog.models["imported"] = ModelEntry("imported", spec, None, 0)
    assert catalog.plan("pretrain", "plain", model="imported", hidden=[2]).spec.hidden_kind == "gaussian"
    with pytest.raises(Mismatch, match="needs Bernoulli hidden units"):
        catalog.plan("finetune", "labelled", model="imported")


def test_a_stored_plan_may_have_fields_from_a_later_release():
    plan = Catalog().plan("pretrain", "plain", learning_rate={"steps": {1: 0.1}})
    job = JobRow(plan=plan)
    options = job.plan_fields["options"]
    for fields in (job.plan_fields, job.spec_fields, options, options["learning_rate"]):
        fields["new"] = 1
    assert job.plan == plan


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from(["stack", "stack unlabelled", "train on", "wake-sleep", "finetune"]), max_size=6))
def test_the_spec_follows_any_chain_of_jobs(steps):
    catalog = Catalog()
    catalog.plan("pretrain", "labelled", hidden=[3], validation=0.25)
    depth = 1
    label_group = True
    for step in steps:
        if step.startswith("stack"):
            depth += 1
            label_group = step == "stack"
            plan = catalog.plan("pretrain", "labelled", model="last", hidden=[3], use_labels=label_group)
        else:
            plan = catalog.plan("pretrain" if step == "train on" else step, "labelled", model="last")
        spec = plan.spec
        assert (spec.family, spec.hidden) == (Family.DBN if depth > 1 else Family.RBM, [3] * depth)
        assert (spec.label_group, spec.finetuned) == (label_group, step == "finetune")
        assert spec.transform.classes == (["a", "b"] if label_group or spec.finetuned else [])
        assert plan.held_out == 0.25


def test_a_helmholtz_machine_learns_no_labels_and_is_not_pretrained():
    catalog = Catalog()
    spec = catalog.plan("wake-sleep", "labelled", hidden=[3]).spec
    assert (spec.family, spec.transform.classes) == (Family.HELMHOLTZ, [])
    with pytest.raises(InvalidRequest, match="no RBM"):
        catalog.plan("pretrain", "labelled", model="last")


def test_samples_are_compared_with_a_training_set_that_is_still_there_and_has_other_rows():
    catalog = Catalog()
    catalog.plan("pretrain", "plain")
    assert catalog.plan("evaluate", "labelled", model="last").datasets == ["labelled", "plain"]
    assert catalog.plan("evaluate", "labelled", model="last", draws=0).datasets == ["labelled"]
    assert catalog.plan("evaluate", "plain again", model="last").datasets == ["plain again"]
    del catalog.datasets["plain"]
    assert catalog.plan("evaluate", "labelled", model="last").datasets == ["labelled"]


def catalog_of(values, row_shape, **fields):
    catalog = Catalog()
    catalog.datasets["rows"] = DatasetEntry("rows", profile(Table(values, row_shape, **fields)), "third", 1000)
    catalog.plan("pretrain", "rows")
    return catalog


def test_only_columns_that_differ_or_a_target_make_a_table():
    random = np.random.default_rng(0)
    numbers = (random.normal(size=(400, 2)) * [1, 1000]).astype(np.float32)
    letters = random.integers(4, size=(400, 30)).astype(np.uint8)
    table = catalog_of(numbers, (2,), column_names=("1", "pay"))
    assert table.plan("evaluate", "rows", model="last").as_table
    assert not table.plan("evaluate", "rows", model="last", draws=0).as_table
    targets = [table.plan("evaluate", "rows", model="last", target=each).target_column for each in ("pay", "1", 1)]
    assert targets == [1, 0, 0]
    labelled = catalog_of(numbers, (2,), labels=letters[:, 0].astype(np.int32), classes=(0, 1, 2, 3))
    assert labelled.plan("evaluate", "rows", model="last", target="label").target_column is None
    without_header = catalog_of(numbers, (2,), other_columns=(0,))
    assert without_header.plan("evaluate", "rows", model="last", target=2).target_column == 1

    images = catalog_of(random.integers(256, size=(400, 16)).astype(np.uint8), (4, 4))
    alignment = catalog_of(letters, (30,), words=dict.fromkeys(range(30), tuple("ACGT")))
    for catalog in images, alignment:
        assert not catalog.plan("evaluate", "rows", model="last").as_table
        assert catalog.plan("evaluate", "rows", model="last", target=3).as_table
        with pytest.raises(InvalidRequest, match="no column 30"):
            catalog.plan("evaluate", "rows", model="last", target=30)


def table_plan(rows=500, **fields):
    catalog = Catalog()
    numbers = np.random.default_rng(0).normal(size=(rows, 3)).astype(np.float32)
    catalog.datasets["table"] = DatasetEntry("table", profile(Table(numbers, (3,))), "third", numbers.nbytes)
    return catalog.plan("pretrain", "table", **fields)


@pytest.mark.parametrize(
    ("fields", "optimizer"),
    [
        ({}, "adam"),
        ({"epochs": 3, "hidden": [5]}, "adam"),
        ({"learning_rate": 0.1}, "momentum"),
        ({"momentum": 0.9}, "momentum"),
        ({"optimizer": "momentum"}, "momentum"),
        ({"optimizer": "adam", "learning_rate": 0.1}, "adam"),
    ],
)
def test_a_table_gets_adam_unless_the_request_is_written_for_momentum(fields, optimizer):
    assert table_plan(**fields).options.optimizer == optimizer


def test_only_a_job_with_adam_shows_its_optimizer_since_0_2_clients_refuse_unknown_options():
    assert "optimizer" not in Catalog().plan("pretrain", "plain").options.model_dump()
    asked = Catalog().plan("pretrain", "plain", optimizer="adam")
    assert JobRow(plan=asked).plan.options.model_dump()["optimizer"] == "adam"
    assert asked.options.learning_rate.ramp[1] == 0.002


def test_a_larger_table_gets_a_larger_model_and_no_more_than_its_share_of_updates():
    plans = {rows: table_plan(rows) for rows in (150, 3000, 30_000)}
    assert [plan.spec.hidden for plan in plans.values()] == [[64], [128], [256]]
    for rows, plan in plans.items():
        assert 950 <= plan.options.epochs * -(-rows // plan.options.batch_size) <= 5100
