"""Writes models/onnx.zip: exported models, with what ONNX Runtime and PyTorch compute from them.

A case is laid out as in keras_models.py. PyTorch's two exporters write most. tf2onnx is not on
conda-forge, so its patterns are built node by node.
"""

import io
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.nn import functional

ROWS = 4
RANDOM = np.random.default_rng(5)


class Network(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def mlp():
    layers = [nn.Flatten(), nn.Linear(12, 6), nn.ReLU(), nn.Dropout(0.25), nn.Linear(6, 3)]
    return nn.Sequential(*layers, nn.LogSoftmax(1)), (3, 4)


def convnet():
    def forward(self, x):
        x = functional.max_pool2d(self.norm(self.conv(x)).relu(), 2, ceil_mode=True)
        x = x + functional.relu6(self.depthwise(x))
        x = functional.avg_pool2d(functional.hardswish(x), 3, 1, 1)
        return self.head(x.view(x.size(0), -1)).softmax(-1)

    conv = nn.Conv2d(2, 4, 3, stride=(1, 2), padding=(1, 2), bias=False)
    depthwise = nn.Conv2d(4, 4, 3, padding=2, dilation=2, groups=4)
    parts = {"conv": conv, "norm": nn.BatchNorm2d(4), "depthwise": depthwise}
    return Network(forward, head=nn.Linear(32, 3), **parts), (2, 7, 6)


def decoder():
    layers = [nn.ConvTranspose2d(2, 3, 3, 2, 1, output_padding=1), nn.PReLU(3)]
    layers += [
        nn.Upsample(scale_factor=2),
        nn.ReflectionPad2d(1),
        nn.InstanceNorm2d(3, affine=True),
    ]
    layers += [nn.LeakyReLU(0.1), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(nn.Conv2d(2, 2, 1), *layers), (2, 3, 2)


def modern():
    def forward(self, x):
        x = functional.interpolate(self.groups(x), size=(5, 7), mode="bilinear")
        left, right = functional.silu(x).chunk(2, 1)
        x = torch.cat([left * right.mean((2, 3), keepdim=True).sigmoid(), right.flip(1)], 1)
        return self.head(functional.gelu(self.norm(x.permute(0, 2, 3, 1)))).amax((1, 2))

    parts = {"groups": nn.GroupNorm(2, 4), "norm": nn.LayerNorm(4), "head": nn.Linear(4, 2)}
    return Network(forward, **parts), (4, 3, 3)


def signal():
    layers = [nn.Conv1d(2, 3, 4, padding="same"), nn.ELU(), nn.MaxPool1d(2), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(12, 4), nn.BatchNorm1d(4), nn.Tanh()), (2, 9)


def recurrent(cell, **options):
    def forward(self, ids):
        outputs, state = self.cell(self.words(ids))
        last = state[0] if isinstance(state, tuple) else state
        return self.head(outputs[:, -1]).squeeze(-1) + last[-1].sum(-1)

    def make():
        layer = cell(3, 2, batch_first=True, **options)
        head = nn.Linear(4 if options.get("bidirectional") else 2, 1)
        return Network(forward, words=nn.Embedding(9, 3), cell=layer, head=head), (5,)

    return make


def transformer():
    def forward(self, ids):
        x = self.words(ids) + self.places
        return self.head(self.encoder(x, src_key_padding_mask=ids == 8).mean(1))

    encoder = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
    places = nn.Parameter(torch.randn(1, 5, 4))
    parts = {"words": nn.Embedding(9, 4), "places": places, "encoder": encoder}
    return Network(forward, head=nn.Linear(4, 2), **parts), (5,)


def siamese():
    def forward(self, x):
        left, right = self.tower(x[:, 0]).tanh(), self.tower(x[:, 1]).tanh()
        return (left - right).abs().sum(1, keepdim=True)

    return Network(forward, tower=nn.Linear(3, 2)), (2, 3)


# The exporter and opset, the batch size that is written into the file, and the mode.
OLD, NEW = {"dynamo": False}, {"dynamo": True, "opset_version": 18}
BY_OLD = {
    "old": {**OLD, "opset_version": 17},
    "old_fixed": {**OLD, "opset_version": 14, "batch": 1},
}
FIXED = {"new_fixed": {**NEW, "batch": 1, "external_data": True}}
# The new exporter fails on a GRU, and on an LSTM with an open batch.
USUAL = BY_OLD | FIXED | {"new": NEW}
EARLY = {"opset9": {**OLD, "opset_version": 9}, "opset11": {**OLD, "opset_version": 11, "batch": 1}}
TRAINING = {**OLD, "training": torch.onnx.TrainingMode.TRAINING, "do_constant_folding": False}
EXTRA = {"training": {**TRAINING, "opset_version": 17}, "batch4": {**NEW, "batch": ROWS}}
CASES = [
    ("mlp", mlp, USUAL | EARLY | EXTRA),
    ("convnet", convnet, USUAL | {"opset11": EARLY["opset11"]} | EXTRA),
    ("decoder", decoder, USUAL | EARLY),
    ("modern", modern, USUAL),
    ("signal", signal, USUAL),
    ("lstm", recurrent(nn.LSTM, bidirectional=True, num_layers=2), BY_OLD | EARLY | FIXED),
    ("gru", recurrent(nn.GRU), BY_OLD),
    ("rnn", recurrent(nn.RNN, bias=False), {"old": USUAL["old"]}),
    ("transformer", transformer, USUAL),
    ("siamese", siamese, USUAL),
]


def export(model, x, options, folder):
    options = {"external_data": False} | options
    batch = options.pop("batch", None)
    if batch is None and options["dynamo"]:
        options["dynamic_shapes"] = torch.export.ShapesCollection()
        options["dynamic_shapes"][x] = {0: torch.export.Dim.DYNAMIC}
    elif batch is None:
        options["dynamic_axes"] = {"x": {0: "batch"}}
    sample = x if batch is None else x[:batch]
    torch.onnx.export(
        model, (sample,), folder / "whole.onnx", input_names=["x"], verbose=False, **options
    )
    return batch or ROWS


def run(path, x, batch):
    session = onnxruntime.InferenceSession(path)
    return np.concatenate(
        [session.run(None, {"x": x[i : i + batch]})[0] for i in range(0, ROWS, batch)]
    )


def without_metadata(path):
    """The new exporter records the paths of the source files."""
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        del node.metadata_props[:]
        node.doc_string = ""
    return model.SerializeToString()


def packed(arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def exported_case(make, options):
    torch.manual_seed(1)
    model, shape = make()
    with torch.no_grad():
        for name, value in model.state_dict().items():
            if value.is_floating_point():
                value.add_(torch.rand_like(value) * (0.5 if "running_var" in name else 0.3))
    takes_ids = hasattr(model, "words")
    x = torch.randint(0, 9, (ROWS, *shape)) if takes_ids else torch.randn(ROWS, *shape)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        batch = export(model.eval(), x, options, folder)
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        files["whole.onnx"] = without_metadata(folder / "whole.onnx")
        output = model.eval()(x if takes_ids else x.requires_grad_())
        arrays = {"x0": x.detach().numpy(), "y": output.detach().numpy()}
        # In a file of training mode, the runtime's dropout is on.
        if "training" not in options:
            arrays["y"] = run(folder / "whole.onnx", arrays["x0"], batch)
    if not takes_ids:
        direction = torch.randn_like(output)
        gradient = torch.autograd.grad((output * direction).sum(), x)[0]
        arrays |= {"direction": direction.numpy(), "g0": gradient.numpy()}
    return files | {"arrays.npz": packed(arrays)}


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def constant(self, values, name=None):
        name = name or f"const_fold_opt__{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def weight(self, layer, *shape):
        values = RANDOM.normal(0, 0.5, shape).astype("float32")
        return self.constant(values, f"model/{layer}/ReadVariableOp:0")

    def add(self, op, *inputs, outputs=1, **attributes):
        names = [f"{op}__{len(self.nodes)}:{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, names[0][:-2], **attributes))
        return names[0] if outputs == 1 else names

    def case(self, x, output):
        given = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["unk__1", *x.shape[1:]])
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "tf2onnx", [given], [result], self.constants)
        opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 2)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString()
        return {"whole.onnx": model, "arrays.npz": packed({"x0": x, "y": run(model, x, ROWS)})}


def channels_last_convnet():
    g = Graph()
    x = g.add("Transpose", "x", perm=[0, 3, 1, 2])
    kernel, bias = g.weight("conv/Conv2D", 3, 2, 2, 2), g.weight("conv/BiasAdd", 3)
    x = g.add("Relu", g.add("Conv", x, kernel, bias, strides=[2, 2], pads=[0, 0, 1, 1]))
    x = g.add("Transpose", g.add("MaxPool", x, kernel_shape=[2, 2]), perm=[0, 2, 3, 1])
    x = g.add("MatMul", g.add("Reshape", x, g.constant([-1, 12])), g.weight("dense/MatMul", 12, 3))
    output = g.add("Softmax", g.add("Add", x, g.weight("dense/BiasAdd", 3)))
    return g.case(RANDOM.normal(size=(ROWS, 5, 5, 2)).astype("float32"), output)


def tensordot_and_lstm():
    """Ids as floats, a dense layer on a sequence, and an LSTM whose zero state is computed."""
    g = Graph()
    x = g.add("Gather", g.weight("embedding", 9, 3), g.add("Cast", "x", to=onnx.TensorProto.INT32))
    shape = g.add("Cast", g.add("Shape", x), to=onnx.TensorProto.INT32)
    outer = g.add("Gather", shape, g.constant(np.int32([0, 1])))
    rows = g.add("Unsqueeze", g.add("ReduceProd", outer, axes=[0], keepdims=0), g.constant([0]))

    def lengths(*parts):
        return g.add("Cast", g.add("Concat", *parts, axis=0), to=onnx.TensorProto.INT64)

    x = g.add("Reshape", x, lengths(rows, g.constant(np.int32([3]))))
    x = g.add("MatMul", x, g.weight("dense/Tensordot", 3, 2))
    x = g.add("Reshape", x, lengths(outer, g.constant(np.int32([2]))))
    x = g.add("Transpose", g.add("Add", x, g.weight("dense/BiasAdd", 2)), perm=[1, 0, 2])
    batch = g.add("Slice", shape, g.constant([0]), g.constant([1]))
    zeros = g.add("Expand", g.constant(np.float32(0)), lengths(batch, g.constant(np.int32([2]))))
    state = g.add("Unsqueeze", zeros, g.constant([0]))
    weights = [g.weight("W", 1, 8, 2), g.weight("R", 1, 8, 2), g.weight("B", 1, 16)]
    x = g.add("LSTM", x, *weights, "", state, state, outputs=3, hidden_size=2)[0]
    x = g.add("Slice", g.add("Squeeze", x, g.constant([1])), g.constant([-1]), g.constant([2**31]))
    output = g.add("Squeeze", x, g.constant([0]))
    return g.case(RANDOM.integers(0, 9, (ROWS, 5)).astype("float32"), output)


def special_cases():
    """Models that tests take one by one."""
    x = RANDOM.normal(size=(ROWS, 3)).astype("float32")
    g = Graph()
    yield "mixes_rows", g.case(x, g.add("Sub", "x", g.add("ReduceMean", "x", axes=[0])))
    g = Graph()
    yield "unsupported", g.case(x, g.add("Atan", g.add("Sinh", "x")))


def main():
    warnings.simplefilter("ignore")
    cases = [
        (f"{name}_{label}", exported_case(make, options))
        for name, make, exports in CASES
        for label, options in exports.items()
    ]
    cases += [(make.__name__, make()) for make in (channels_last_convnet, tensordot_and_lstm)]
    cases += [(f"special_{name}", files) for name, files in special_cases()]
    with zipfile.ZipFile(Path(__file__).parent / "models" / "onnx.zip", "w") as archive:
        for name, files in cases:
            for file, content in sorted(files.items()):
                archive.writestr(zipfile.ZipInfo(f"{name}/{file}"), content, zipfile.ZIP_DEFLATED)
    print(f"onnx.zip: {len(cases)} cases")


if __name__ == "__main__":
    main()
