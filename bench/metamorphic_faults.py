"""The faults of Dwarakanath et al., as replacements in the text of our example scripts."""

Fault = dict[str, str]

_PENALTY = "+ PENALTY * squares"
_RATE = "args.rate * factor"


def _zero_channel(before: int, after: int) -> Fault:
    padding = f"nn.ConstantPad3d((0, 0, 0, 0, {before}, {after}), 0)"
    padded = f"nn.Sequential({padding}, layer) if stride == 2 else layer"
    return {
        "nn.Conv2d(inputs, outputs": "nn.Conv2d(inputs + (stride == 2), outputs",
        "    return layer\n": f"    return {padded}\n",
    }


BEHAVIOURAL: dict[str, Fault] = {
    "c9": {"range(1, 6)": "range(1, 4)"},
    "c116": {"range(1, 6)": "range(2, 6)"},
    "c29": {_PENALTY: "- PENALTY * squares"},
    "c30": {_PENALTY: "+ PENALTY / squares"},
    "c31": {_PENALTY: "+ torch.floor(PENALTY / squares)"},
    "c32": {_PENALTY: "+ PENALTY**squares"},
    "c43": {_RATE: "args.rate / factor"},
    "c44": {_RATE: "args.rate // factor"},
    "c45": {_RATE: "args.rate**factor"},
    "c49": {
        "(TRAINING_FILES, augment=True": "(TEST_FILES, augment=True",
        "(TEST_FILES, augment=False": "(TRAINING_FILES, augment=False",
    },
    "c50": {
        "augment=True), args.batch_size, shuffle=True": "augment=False), args.batch_size",
        "augment=False), 100, shuffle=False": "augment=True), 100, shuffle=True",
    },
    "c221": {"model.train()": "model.train(False)", "model.eval()": "model.train(True)"},
}

STRUCTURAL: dict[str, Fault] = {
    "r6": {"+ shortcut": "- shortcut"},
    "r48": _zero_channel(1, 0),
    "r49": _zero_channel(0, 1),
    "r67": {"(depth - 2) // 6": "(depth - 2) // 6 - 1"},
}

#: Only c33's rate is published; those of the others are "about 0".
NEVER_LEARNING: dict[str, Fault] = {
    name: {_RATE: f"{rate} * factor"}
    for name, rate in {"c33": 6e-6, "c34": 1e-8, "c35": 1e-12, "c36": 0}.items()
}

#: For each kernel. The paper's 8 and 11 are other edits with the effects of 2 and 5.
SVM: dict[str, Fault] = {
    "2": {"train[:, 64]": "train[:, 1]"},
    "8": {"train[:, 64]": "train[:, 65 // 64]"},
    "22": {"train[:, 64]": "train[:, 63]"},
    "5": {"test[:, 64]": "test[:, 1]"},
    "11": {"test[:, 64]": "test[:, 65 // 64]"},
    "31": {"test[:, 64]": "test[:, 63]"},
}


def planted(script: str, fault: Fault) -> str:
    for old, new in fault.items():
        if script.count(old) != 1:
            raise ValueError(f"the script has {old!r} {script.count(old)} times")
        script = script.replace(old, new)
    return script
