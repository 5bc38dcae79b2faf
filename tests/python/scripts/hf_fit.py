"""A tiny BERT on a `datasets` table with dynamic padding, by the Trainer or under accelerate."""

import sys

import datasets
import numpy as np
import torch
import transformers
from accelerate import Accelerator


def table(rows, seed):
    """A text's class decides which half of the words it mostly uses."""
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=rows)
    texts = [
        1 + random.integers(10, size=length) + 10 * ((random.random(length) < 0.8) == label)
        for label, length in zip(labels, random.integers(4, 12, size=rows), strict=True)
    ]
    return datasets.Dataset.from_dict({"input_ids": texts, "labels": labels})


def collate(rows):
    texts = [torch.tensor(row["input_ids"]) for row in rows]
    ids = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True)
    labels = torch.tensor([row["labels"] for row in rows])
    return {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": labels}


sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
config = transformers.BertConfig(
    vocab_size=21, intermediate_size=16, initializer_range=0.2, **sizes
)
model = transformers.BertForSequenceClassification(config)
train, held_out = table(240, 0), table(150, 1)
if sys.argv[1] == "trainer":
    arguments = transformers.TrainingArguments(
        "out",
        num_train_epochs=3,
        per_device_train_batch_size=12,
        per_device_eval_batch_size=50,
        gradient_accumulation_steps=2,
        learning_rate=0.02,
        eval_strategy="epoch",
        save_strategy="no",
        use_cpu=True,
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(
        model,
        arguments,
        collate,
        train,
        held_out,
        compute_metrics=lambda p: {"accuracy": (p.predictions.argmax(1) == p.label_ids).mean()},
    )
    trainer.train()
    print("accuracy", trainer.evaluate()["eval_accuracy"])
else:
    accelerator = Accelerator(cpu=True)
    model, optimizer, batches, test_batches = accelerator.prepare(
        model,
        torch.optim.AdamW(model.parameters(), 0.01),
        torch.utils.data.DataLoader(train, 24, shuffle=True, collate_fn=collate),
        torch.utils.data.DataLoader(held_out, 50, collate_fn=collate),
    )
    for _ in range(3):
        model.train()
        for batch in batches:
            accelerator.backward(model(**batch).loss)
            optimizer.step()
            optimizer.zero_grad()
        model.eval()
        with torch.no_grad():
            hits = [model(**batch).logits.argmax(1) == batch["labels"] for batch in test_batches]
    print("accuracy", torch.cat(hits).float().mean().item())
