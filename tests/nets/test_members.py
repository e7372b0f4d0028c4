import pytest
import torch
from torch.nn import functional as F

from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.nets.losses import loss_for
from autogluon_fastdad.nets.mlp_plus import MLPPlusBlock
from autogluon_fastdad.nets.options import NetworkOptions

N_MEMBERS = 3


def member_of(block, member, options):
    """An ordinary block with the shared weights, and one member's own."""
    single, weights = MLPPlusBlock(4, 2, NetworkOptions(n_members=1, **options)), block.state_dict()
    for name, wanted in single.state_dict().items():
        if weights[name].ndim == 3:
            weights[name] = weights[name][member].T
        elif weights[name].shape != wanted.shape:
            weights[name] = weights[name].view(N_MEMBERS, -1)[member]
    single.load_state_dict(weights)
    return single


@pytest.mark.parametrize("switches", [{}, {"use_gates": False}, {"use_skip": False}, {"gate_init": "open"}], ids=str)
def test_members_train_as_separate_networks_would_and_answer_with_their_mean(switches):
    torch.manual_seed(0)
    options, x = {"d_layers": (6, 5), "dropout": 0.0, "ghost_size": 4, **switches}, torch.randn(14, 4)
    block = MLPPlusBlock(4, 2, NetworkOptions(n_members=N_MEMBERS, **options))
    singles = [member_of(block, member, options) for member in range(N_MEMBERS)]
    in_training = block(x)
    torch.testing.assert_close(in_training, torch.stack([single(x) for single in singles], dim=1))
    assert in_training.std(dim=1).min() > 0
    torch.testing.assert_close(block.eval()(x), torch.stack([single.eval()(x) for single in singles]).mean(dim=0))


def test_each_member_has_its_own_loss_on_the_weighted_rows():
    torch.manual_seed(0)
    raw, classes, weights = torch.randn(5, N_MEMBERS, 4), torch.tensor([0, 3, 1, 1, 2]), torch.rand(5)
    each = [(F.cross_entropy(own, classes, reduction="none") * weights).mean() for own in raw.unbind(dim=1)]
    found = loss_for(Objective("multiclass", 4), "cpu")(raw, F.one_hot(classes).float(), weights)
    torch.testing.assert_close(found, torch.stack(each).mean())
