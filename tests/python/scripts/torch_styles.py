"""The same small training in many styles of loop. The argument names the style."""

import sys

import numpy as np
import torch
from blobs import blobs
from torch import nn
from torch.nn import functional
from torch.utils import data

x, y = map(torch.tensor, blobs(300, 0))
x_test, y_test = map(torch.tensor, blobs(150, 1))
train = data.DataLoader(data.TensorDataset(x, y), 30, shuffle=True)
test = data.DataLoader(data.TensorDataset(x_test, y_test), 50)


def network():
    return nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 3))


def adam(*modules):
    return torch.optim.Adam([each for module in modules for each in module.parameters()], 0.03)


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def fit(predict, optimizer):
    for _ in range(3):
        for inputs, labels in train:
            descend(optimizer, functional.cross_entropy(predict(inputs), labels))


def score(predict):
    with torch.no_grad():
        return torch.cat([predict(inputs).argmax(1) == labels for inputs, labels in test])


def full_batch():
    optimizer = adam(model := network())
    for _ in range(30):
        descend(optimizer, functional.cross_entropy(model(x), y))
    model(x)
    return model(x_test).argmax(1) == y_test


def sliced():
    optimizer = adam(model := network())
    for _ in range(3):
        for rows in np.array_split(np.random.permutation(300), 10):
            inputs, labels = torch.tensor(x.numpy()[rows]), torch.tensor(y.numpy()[rows])
            descend(optimizer, functional.cross_entropy(model(inputs), labels))
    with torch.no_grad():
        return torch.cat([model(part).argmax(1) for part in x_test.split(30)]) == y_test


def closure():
    optimizer = torch.optim.LBFGS((model := network()).parameters(), 0.5, max_iter=3)

    def loss():
        optimizer.zero_grad()
        (value := functional.cross_entropy(model(x), y)).backward()
        return value

    for _ in range(4):
        optimizer.step(loss)
    return model(x_test).argmax(1) == y_test


def two_modules():
    encoder, head = nn.Sequential(nn.Linear(6, 16), nn.Tanh()), nn.Linear(22, 3)

    def predict(inputs):
        return head(torch.cat([encoder(inputs).view(len(inputs), -1), inputs], 1))

    fit(predict, adam(encoder, head))
    return score(predict)


def two_optimizers():
    encoder, head = nn.Linear(6, 16), nn.Linear(16, 3)
    optimizers = [adam(encoder), adam(head)]
    for _ in range(30):
        functional.cross_entropy(head(encoder(x).relu()), y).backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
    return head(encoder(x_test).relu()).argmax(1) == y_test


def time_first():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.out = nn.GRU(3, 16), nn.Linear(16, 3)

        def forward(self, steps, state):
            return self.out(self.cell(steps, state)[0].mean(0))

    model = Recurrent()

    def predict(inputs):
        return model(inputs.view(-1, 2, 3).transpose(0, 1), torch.zeros(1, len(inputs), 16))

    fit(predict, adam(model))
    return score(predict)


def distilled():
    teacher, model = network(), network()
    optimizer = adam(model)
    for _ in range(3):
        for inputs, labels in train:
            scores = model(inputs)
            with torch.no_grad():
                taught = teacher(inputs)
            own = functional.cross_entropy(scores, labels)
            descend(optimizer, own + 0.01 * functional.mse_loss(scores, taught))
    return score(model)


def loss_inside():
    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = network()

        def forward(self, inputs, labels):
            scores = self.layers(inputs)
            return functional.cross_entropy(scores, labels), scores

    optimizer = adam(model := Classifier())
    for _ in range(3):
        for batch in train:
            descend(optimizer, model(*batch)[0])
    with torch.no_grad():
        return torch.cat([model(*batch)[1].argmax(1) == batch[1] for batch in test])


def mixed_and_accumulated():
    optimizer = adam(model := torch.compile(network()))
    scaler = torch.amp.GradScaler("cpu")
    for _ in range(4):
        for number, (inputs, labels) in enumerate(train, 1):
            with torch.autocast("cpu", torch.bfloat16):
                loss = functional.cross_entropy(model(inputs), labels) / 2
            scaler.scale(loss).backward()
            if number % 2 == 0:
                scaler.step(optimizer)
                scaler.update()
                optimizer.zero_grad()
    return score(model)


def one_by_one():
    fit(model := network(), adam(model))
    hits = []
    for sample, label in zip(x_test.split(1), y_test.split(1), strict=True):
        functional.cross_entropy(scores := model(sample), label)
        hits.append(scores.argmax(1) == label)
    for (inputs,) in data.DataLoader(data.TensorDataset(x_test + 1), 50):
        model(inputs)
    return torch.cat(hits)


def evaluates_outer():
    fit(model := network(), adam(model))
    return score(nn.Sequential(model, nn.Softmax(1)))


def evaluates_inner():
    fit(nn.Sequential(model := network()), adam(model))
    return score(model)


def distracted():
    """It validates within its step, and after its test it scores and explains other things."""

    def loss_on(inputs, labels):
        return functional.cross_entropy(model(inputs), labels)

    optimizer = adam(model := network())
    x_other, y_other = map(torch.tensor, blobs(200, 2))
    for _ in range(30):
        loss = loss_on(x, y)
        with torch.no_grad():
            loss_on(x_other, y_other)
        descend(optimizer, loss)
    loss_on(x_other, y_other)
    loss_on(x_test, y_test)
    hits = model(x_test).argmax(1) == y_test
    loss_on(torch.cat([x, x_test]), torch.cat([y, y_test]))
    model(x_test[:1].clone().requires_grad_())[0, 0].backward()
    return hits


def dropout_between():
    encoder, dropout, head = nn.Linear(6, 32), nn.Dropout(0.2), nn.Linear(32, 3)
    whole = nn.ModuleList([encoder, dropout, head])

    def predict(inputs):
        return head(dropout(encoder(inputs).relu()))

    fit(predict, adam(whole))
    whole.eval()
    return score(predict)


def augmented_first():
    """Only its first batch has its columns reversed, which must not become part of the model."""
    optimizer, flips = adam(model := network()), iter([True])
    fit(lambda inputs: model(inputs.flip(1) if next(flips, False) else inputs), optimizer)
    return score(model)


def averaged():
    optimizer = adam(model := network())
    average = torch.optim.swa_utils.AveragedModel(model)
    fit(model, optimizer)
    average.update_parameters(model)
    return score(average)


def labels_first():
    optimizer = adam(model := network())
    for _ in range(30):
        descend(optimizer, functional.mse_loss(torch.eye(3)[y], model(x)))
    targets = torch.eye(3)[y_test]
    return model(x_test).argmax(1) == targets.argmax(1)


def summed():
    optimizer = adam(model := network())
    descend(optimizer, functional.cross_entropy(model(x), y, reduction="sum") / len(y))
    return score(model)


def never_evaluates():
    def predict(inputs):
        print(*(f"row {value}" for value in inputs[:, 0].tolist()))
        return model(inputs)

    fit(predict, adam(model := network()))
    return torch.ones(1)


def against_each_other():
    generator, critic = nn.Linear(2, 6), nn.Linear(6, 1)
    of_generator, of_critic = adam(generator), adam(critic)
    for inputs, _ in train:
        made, ones = generator(torch.randn(30, 2)), torch.ones(30, 1)
        descend(of_critic, functional.binary_cross_entropy_with_logits(critic(inputs), ones))
        descend(of_generator, functional.binary_cross_entropy_with_logits(critic(made), ones))


def by_hand():
    model = network()
    for step in range(1000):
        print("step", step)
        functional.cross_entropy(model(x), y).backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.1 * parameter.grad
        model.zero_grad()


print("score", globals()[sys.argv[1]]().float().mean().item())
