from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import planted

from graphward.core.errors import InputError
from graphward.defenses.base import defended
from graphward.defenses.ladg import Discriminator, coding_rate, log_cosh
from graphward.defenses.mdc import calibration_errors
from graphward.defenses.registry import DEFENSES, create_defenses
from graphward.training.loop import Training, train
from graphward.training.runtime import seeded
from graphward.training.specs import MODELS


def with_labs(*labs):
    return replace(planted(len(labs)), columns={"Lab": np.array(labs, object)})


def test_size_groups_are_balanced_within_each_class():
    graphs = planted(60)
    environment = DEFENSES.create("vrex").environments(graphs)
    assert np.bincount(environment * 2 + graphs.y).tolist() == [10] * 6
    own = graphs.y == 0
    assert graphs.num_nodes[own & (environment == 0)].max() <= graphs.num_nodes[own & (environment == 1)].min()


def test_a_column_is_read_as_people_type_it():
    defense = DEFENSES.create("mdc:column=lab")
    assert defense.columns() == ("lab",)
    assert defense.environments(with_labs("Oslo", " oslo", "Rome", "")).tolist() == [1, 1, 2, 0]


@pytest.mark.parametrize(
    ("column", "labs", "message"),
    [("lob", "ab", "Unknown column 'lob'"), ("Lab", "aa", "has 1"), ("Lab", range(40), "has 40")],
)
def test_unusable_columns_are_refused_at_planning(column, labs, message):
    with pytest.raises(InputError, match=message):
        DEFENSES.create(f"ladg:column={column}").check(MODELS.create("gin"), with_labs(*labs))


@pytest.mark.parametrize("name", ["vrex", "mdc", "ladg"])
def test_the_penalty_and_the_column_reach_the_model(name):
    graphs, spec = with_labs(*"aabb" * 8), MODELS.create("gin:hidden=8:epochs=3:batch_size=16")
    usual, *others = (
        train(defended(Training(graphs, spec), create_defenses(name + setting), None)).logits(graphs)
        for setting in ("", ":weight=0", ":column=lab")
    )
    assert not any(np.allclose(usual, other) for other in others)


def test_risk_variance_divides_by_the_number_of_environments():
    assert DEFENSES.create("vrex").objective().penalty(torch.tensor([1.0, 3.0]), *[None] * 4) == 1


def test_calibration_is_judged_in_each_environment():
    members = torch.eye(2)[[0] * 10 + [1]]
    errors = calibration_errors(torch.full((11,), 0.8), torch.tensor([1.0] * 8 + [0] * 3), members)
    np.testing.assert_allclose(errors, [0, 0.64], atol=1e-6)


def test_a_collapsed_space_has_a_lower_coding_rate():
    assert coding_rate(torch.ones(4, 4)) < coding_rate(torch.eye(4))
    np.testing.assert_allclose(log_cosh(torch.tensor([0.0, 1, -500])), [0, 0.43378, 499.30685], atol=1e-4)


def test_the_discriminator_is_surer_where_environments_lie_apart():
    members = torch.eye(2).repeat_interleave(12, dim=0)
    with seeded(0):
        discriminator, noise = Discriminator(2, neighbors=5), torch.randn(24, 2)
    apart, mixed = ((discriminator(points, members) * members).sum() for points in (20 * members + noise, noise))
    assert apart > mixed
