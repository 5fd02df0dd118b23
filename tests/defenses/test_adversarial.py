import numpy as np
from samples import planted

from graphward.defenses.base import defended
from graphward.defenses.registry import create_defenses
from graphward.graphs import Edits
from graphward.study.adversary import adversary
from graphward.training.loop import Training, train
from graphward.training.specs import MODELS


def test_each_epoch_attacks_a_fresh_share_of_the_clean_graphs():
    graphs, calls = planted(40), []

    def spy(name, chosen, victim, seed):
        calls.append((name, chosen, seed))
        return Edits([[0, 0, 5]])

    defenses = create_defenses("adversarial:attack=[rpa:budget=2]:share=0.25:warm_up=0.5")
    train(defended(Training(graphs, MODELS.create("gcn:hidden=4:epochs=6")), defenses, spy))
    assert defenses[0].attacks() == ("rpa:budget=2",)
    assert [(name, len(chosen)) for name, chosen, _ in calls] == [("rpa:budget=2", 10)] * 3
    assert len({seed for *_, seed in calls}) == len({tuple(chosen.ids) for _, chosen, _ in calls}) == 3
    assert all(np.array_equal(chosen.edges, graphs[chosen.ids - 1].edges) for _, chosen, _ in calls)


def test_it_holds_better_than_plain_training():
    spec, unseen = MODELS.create("gin:hidden=16x16:epochs=15:batch_size=32:lr=0.02"), planted(100, seed=1, kinds=0)
    robust = []
    for name in ("none", "adversarial:attack=[gradient:budget=1]"):
        model = train(defended(Training(planted(128, kinds=0), spec), create_defenses(name), adversary))
        attacked = unseen.apply(adversary("gradient:budget=1", unseen, model, 0))
        robust.append((model.logits(attacked).argmax(axis=1) == unseen.y).mean())
    assert robust[1] > robust[0] + 0.2
