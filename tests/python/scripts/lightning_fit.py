"""A Lightning module of two parts, which keeps the checkpoint that is best on validation data."""

import lightning
import torch
from blobs import blobs
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn
from torch.utils import data


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(6, 16), nn.ReLU())
        self.head = nn.Linear(16, 3)

    def training_step(self, batch, _):
        return nn.functional.cross_entropy(self.head(self.encoder(batch[0])), batch[1])

    def validation_step(self, batch, _):
        self.log("val_loss", self.training_step(batch, _))

    def test_step(self, batch, _):
        scores = self.head(self.encoder(batch[0]))
        self.log("accuracy", (scores.argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.03)


def loader(rows, seed, **options):
    return data.DataLoader(data.TensorDataset(*map(torch.tensor, blobs(rows, seed))), 30, **options)


model = Classifier()
trainer = lightning.Trainer(
    max_epochs=3,
    accelerator="cpu",
    callbacks=[ModelCheckpoint(monitor="val_loss")],
    enable_progress_bar=False,
    logger=False,
)
trainer.fit(model, loader(300, 0, shuffle=True), loader(60, 2))
(scores,) = trainer.test(model, loader(150, 1), ckpt_path="best", verbose=False)
print("accuracy", scores["accuracy"])
