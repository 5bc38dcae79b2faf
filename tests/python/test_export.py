"""Project compares our outputs with the model's, and raises if they differ."""

import deepassay
import numpy as np
import pytest
import torch
import torchvision
from torch import nn
from torch.nn import functional


class Lambda(nn.Module):
    def __init__(self, forward, **modules):
        super().__init__()
        self.function = forward
        for name, module in modules.items():
            setattr(self, name, module)

    def forward(self, x):
        return self.function(self, x)


def recurrent(m, ids):
    states, (last, _) = m.lstm(m.words(ids))
    steps, _ = m.gru(states.transpose(0, 1))
    return m.out(m.norm(torch.cat([last[-2], last[-1]], 1) + steps[-1] + m.rnn(steps)[0].mean(0)))


def transformer(m, ids):
    x = m.words(ids) * 2.0 + m.places[:, : ids.shape[1]]
    return m.out(m.block(x, src_key_padding_mask=ids == 0).max(dim=1).values)


def text_convolution(m, ids):
    x = m.words(ids).permute(0, 2, 1)
    return m.out(
        torch.cat(
            [functional.gelu(m.a(x)).amax(2), functional.adaptive_max_pool1d(m.b(x), 1).squeeze(2)],
            1,
        )
    )


def arithmetic(m, x):
    x = functional.pad(x, (1, 1, 0, 2), mode="reflect")
    a, b = m.conv(x).chunk(2, 1)
    y = functional.avg_pool2d(a * torch.sigmoid(b), 3, 2, 1)
    y = functional.max_pool2d(y, 1, ceil_mode=True).flatten(1)[:, 2:10]
    return torch.sigmoid(m.out(m.twice(m.twice(1 - y.clamp(-1, 1) ** 2) / 3))).squeeze(1)


def words():
    return nn.Embedding(10, 8, padding_idx=0)


IDS = np.random.default_rng(0).integers(0, 10, (8, 5)) | np.eye(1, 5, dtype=int)
IMAGES = np.random.default_rng(0).normal(size=(8, 3, 32, 32)).astype("float32")
CASES = {
    "resnet": lambda: (
        torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], 3),
        IMAGES,
    ),
    "mobilenet": lambda: (torchvision.models.mobilenet_v3_small(num_classes=3), IMAGES),
    "recurrent": lambda: (
        Lambda(
            recurrent,
            words=words(),
            lstm=nn.LSTM(8, 4, 2, batch_first=True, bidirectional=True, dropout=0.1),
            gru=nn.GRU(8, 8),
            rnn=nn.RNN(8, 8),
            norm=nn.BatchNorm1d(8),
            out=nn.Linear(8, 3),
        ),
        IDS,
    ),
    "transformer": lambda: (
        Lambda(
            transformer,
            words=words(),
            places=nn.Parameter(torch.randn(1, 9, 8)),
            block=nn.TransformerEncoderLayer(8, 2, 16, batch_first=True),
            out=nn.Linear(8, 3),
        ),
        IDS,
    ),
    "text_convolution": lambda: (
        Lambda(
            text_convolution,
            words=words(),
            a=nn.Conv1d(8, 4, 3, padding="same"),
            b=nn.Conv1d(8, 2, 2),
            out=nn.Linear(6, 3),
        ),
        IDS,
    ),
    "arithmetic": lambda: (
        Lambda(
            arithmetic,
            conv=nn.Conv2d(3, 4, 3, dilation=2),
            twice=nn.Linear(8, 8),
            out=nn.Linear(8, 1),
        ),
        IMAGES,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_outputs_match_and_the_model_trains(case):
    torch.manual_seed(0)
    model, x = CASES[case]()
    model(torch.tensor(x))
    data = (x, np.arange(8) % 2)
    training = {"epochs": 3, "optimizer": torch.optim.Adam(model.parameters(), 0.003)}
    project = deepassay.Project(model, train=data, test=data, training=training)
    expected = model.eval()(torch.tensor(x)).detach().numpy().ravel()
    np.testing.assert_allclose(project.predict(x).ravel(), expected, atol=1e-4)
    assert (
        project.check()["model"]["parameters"]
        >= sum(part.numel() for part in model.parameters()) * 0.8
    )
    assert project.train()["instances"][0]["status"] == "trained"


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda m, x: m.out(x.sort().values), "the operation sort"),
        (lambda m, x: m.out(x - x.mean(0)), "other outputs"),
        (lambda m, x: m.out(x if x.sum() > 0 else -x), "cannot trace"),
    ],
)
def test_what_the_engine_lacks_is_named(forward, cause):
    with pytest.raises(deepassay.InputError, match=cause):
        deepassay.Project(
            Lambda(forward, out=nn.Linear(4, 2)), test=(IMAGES[:, 0, 0, :4], np.arange(8) % 2)
        )
