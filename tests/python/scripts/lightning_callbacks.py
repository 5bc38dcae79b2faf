"""A Lightning module that accumulates gradients, stops early and is tested at its best."""

import lightning
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset


def blobs(seed, rows):
    draws = torch.Generator().manual_seed(seed)
    labels = torch.randint(3, (rows,), generator=draws)
    return TensorDataset(
        torch.randn(rows, 5, generator=draws) + 2 * torch.eye(3, 5)[labels], labels
    )


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 3))

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch, _):
        return functional.cross_entropy(self(batch[0]), batch[1])

    def validation_step(self, batch, _):
        scores = self(batch[0])
        self.log("error", functional.cross_entropy(scores, batch[1]))
        self.log("score", (scores.argmax(1) == batch[1]).float().mean())

    def test_step(self, batch, _):
        self.log("test", (self(batch[0]).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), 0.03)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, threshold=0.1)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": plateau, "monitor": "error"}}


trainer = lightning.Trainer(
    max_epochs=30,
    accelerator="cpu",
    accumulate_grad_batches=2,
    callbacks=[EarlyStopping("error", 0.02, 2), ModelCheckpoint(monitor="score", mode="max")],
    logger=False,
    enable_progress_bar=False,
)
trainer.fit(Classifier(), DataLoader(blobs(0, 200), 16, shuffle=True), DataLoader(blobs(1, 90), 32))
trainer.test(dataloaders=DataLoader(blobs(2, 150), 50), ckpt_path="best")
