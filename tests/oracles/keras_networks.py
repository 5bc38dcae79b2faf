"""Small Keras models that together use every importable layer and option.

A case is (name, input shapes, function of the inputs, marks). `since` and `until` in the marks
bound the versions of Keras that can build it, `ids` makes the first input word ids, `padded` zeroes
its last steps, and `random` says that training draws random numbers. This file also runs on the
Python 3.6 of old versions of Keras.
"""

import numpy as np

SEQUENCE, IMAGE, VOLUME, ROW = (7, 3), (7, 6, 3), (4, 5, 3, 2), (5,)
FIRST = {"data_format": "channels_first"}
TF = {"since": 2.4}
KERAS_3 = {"since": 3}
RANDOM = {"random": True}


def single(name, shape, make, **marks):
    return name, [shape], lambda x: make()(x), marks


def one_of(keras, class_name, shape, *arguments, marks=None, **options):
    words = [class_name, *map(str, arguments), *(f"{k}={v}" for k, v in options.items())]
    name = "".join(c if c.isalnum() or c in "=.-" else "_" for c in " ".join(words))

    def make():
        return getattr(keras.layers, class_name)(*arguments, **options)

    return single(name, shape, make, **(marks or {}))


def convolutions(keras):
    def case(*arguments, **options):
        return one_of(keras, *arguments, **options)

    yield case("Conv1D", SEQUENCE, 2, 3, strides=2, activation="relu")
    yield case("Conv1D", SEQUENCE, 2, 4, padding="same", use_bias=False)
    yield case("Conv1D", SEQUENCE, 2, 3, padding="causal", dilation_rate=2)
    yield case("Conv2D", IMAGE, 2, (4, 3), strides=2, padding="same")
    yield case("Conv2D", IMAGE, 2, 2, dilation_rate=(2, 3), padding="same")
    yield case("Conv2D", IMAGE, 2, 1, strides=2)
    # TensorFlow cannot differentiate these on a CPU.
    forward = {"since": 2.4, "forward_only": True}
    yield case("Conv2D", IMAGE, 6, 3, groups=3, marks=forward)
    yield case("Conv2D", IMAGE, 2, 2, padding="same", marks={**forward, **KERAS_3}, **FIRST)
    # With as many filters as steps, Keras 3.15 adds the bias along the wrong axis.
    yield case("Conv1D", SEQUENCE, 4, 2, marks={**forward, **KERAS_3}, **FIRST)
    yield case("DepthwiseConv1D", SEQUENCE, 3, depth_multiplier=2, padding="same", marks=TF)
    later = {"since": 2.2}
    yield case("DepthwiseConv2D", IMAGE, 3, strides=2, padding="same", marks=later)
    yield case("DepthwiseConv2D", IMAGE, 2, depth_multiplier=2, dilation_rate=2, marks=TF)
    yield case("SeparableConv1D", SEQUENCE, 4, 3, strides=2, depth_multiplier=2, marks=later)
    yield case("SeparableConv2D", IMAGE, 4, 2, padding="same", activation="tanh")
    for size, strides, padding in [(3, 2, "same"), (2, 3, "same"), (4, 1, "same"), (2, 3, "valid")]:
        yield case("Conv2DTranspose", IMAGE, 2, size, strides=strides, padding=padding)
    for size, padding in [(3, "same"), (4, "same"), (3, "valid")]:
        options = {"strides": 2, "padding": padding, "output_padding": 1}
        yield case("Conv2DTranspose", IMAGE, 2, size, marks=later, **options)
    yield case("Conv2DTranspose", IMAGE, 2, 2, dilation_rate=2, padding="same", marks=forward)
    yield case("Conv1DTranspose", SEQUENCE, 2, 3, strides=2, padding="same", marks=TF)


def pooling(keras):
    for axes, shape in enumerate([SEQUENCE, IMAGE, VOLUME], 1):
        for kind in (f"MaxPooling{axes}D", f"AveragePooling{axes}D"):
            yield one_of(keras, kind, shape, 2)
            yield one_of(keras, kind, shape, 3, strides=2, padding="same")
            yield one_of(keras, "Global" + kind, shape)
            yield one_of(keras, "Adaptive" + kind, shape, 2, marks=KERAS_3)
    yield one_of(keras, "MaxPooling2D", IMAGE, padding="same", marks=KERAS_3, **FIRST)
    yield one_of(keras, "AveragePooling2D", IMAGE, 2, marks=KERAS_3, **FIRST)
    yield one_of(keras, "GlobalAveragePooling2D", IMAGE, keepdims=True, marks=TF, **FIRST)


def normalizations(keras):
    def case(*arguments, **options):
        return one_of(keras, *arguments, **options)

    def adapted(**options):
        layer = keras.layers.Normalization(**options)
        layer.adapt(np.random.RandomState(0).normal(2, 3, (20, *SEQUENCE)).astype("float32"))
        return layer

    yield case("BatchNormalization", SEQUENCE, momentum=0.5)
    yield case("BatchNormalization", SEQUENCE, axis=1, scale=False, epsilon=0.1)
    yield case("BatchNormalization", IMAGE, center=False, trainable=False, marks=TF)
    yield case("LayerNormalization", SEQUENCE, marks=TF)
    yield case("LayerNormalization", IMAGE, axis=[1, 3], center=False, marks=TF)
    yield case("LayerNormalization", SEQUENCE, axis=1, scale=False, epsilon=1e-6, marks=TF)
    yield case("Normalization", SEQUENCE, mean=[1, 2, 3], variance=[4, 5, 6], invert=True, marks=TF)
    yield single("Normalization_adapted", SEQUENCE, adapted, **TF)
    yield single("Normalization_adapted_whole", SEQUENCE, lambda: adapted(axis=None), **TF)
    yield single("Normalization_adapted_cells", SEQUENCE, lambda: adapted(axis=(1, 2)), **TF)
    yield case("Rescaling", IMAGE, 0.5, offset=-1, marks=TF)
    yield case("Rescaling", IMAGE, [1.0, 2.0, 3.0], marks=TF)


def activations(keras):
    for name in ["elu", "softmax", "selu", "softplus", "softsign", "relu", "tanh", "sigmoid"]:
        yield one_of(keras, "Dense", ROW, 3, activation=name)
    yield one_of(keras, "Activation", SEQUENCE, "hard_sigmoid")
    for name in ["exponential", "gelu", "swish", "mish"]:
        yield one_of(keras, "Activation", SEQUENCE, name, marks=TF)
    for name in ["leaky_relu", "relu6", "hard_silu", "log_softmax"]:
        yield one_of(keras, "Activation", SEQUENCE, name, marks=KERAS_3)
    yield one_of(keras, "LeakyReLU", ROW, 0.1)
    yield one_of(keras, "ELU", ROW, 0.5)
    yield one_of(keras, "PReLU", IMAGE, shared_axes=[1, 2])
    yield one_of(keras, "ThresholdedReLU", ROW, 0.5, marks={"until": 2.9})
    later = {"since": 2.2}
    yield one_of(keras, "Softmax", SEQUENCE, axis=1, marks=later)
    yield one_of(keras, "ReLU", ROW, 6.0, marks=later)
    yield one_of(keras, "ReLU", ROW, 1.0, negative_slope=0.1, threshold=0.25, marks=later)

    def leaky():
        return keras.layers.Dense(3, activation=keras.layers.LeakyReLU(0.05))

    yield single("Dense_with_an_activation_layer", ROW, leaky, **TF)


def chance(keras):
    yield one_of(keras, "Dropout", SEQUENCE, 0.5, marks=RANDOM)
    yield one_of(keras, "Dropout", SEQUENCE, 0.5, noise_shape=(None, 1, 3), marks={**RANDOM, **TF})
    for axes, shape in enumerate([SEQUENCE, IMAGE, VOLUME], 1):
        yield one_of(keras, f"SpatialDropout{axes}D", shape, 0.25, marks=RANDOM)
    for name in ("GaussianDropout", "GaussianNoise", "AlphaDropout"):
        yield one_of(keras, name, ROW, 0.25, marks=RANDOM)
    marks = {**RANDOM, **TF}
    yield one_of(keras, "RandomFlip", IMAGE, "horizontal", marks=marks)
    yield one_of(keras, "RandomTranslation", IMAGE, 0.1, (-0.2, 0.3), marks=marks)
    yield one_of(keras, "RandomRotation", IMAGE, 0.1, fill_mode="constant", marks=marks)
    yield one_of(keras, "RandomZoom", IMAGE, 0.2, marks=marks)
    # Keras 3.15 skips the crop in inference, against its own description.
    yield one_of(keras, "RandomCrop", IMAGE, 4, 5, marks={**marks, "until": 2.9})


def shaping(keras):
    def case(*arguments, **options):
        return one_of(keras, *arguments, **options)

    yield case("Reshape", IMAGE, (-1, 2))
    yield case("Permute", IMAGE, (3, 1, 2))
    yield case("RepeatVector", ROW, 2)
    yield case("Flatten", IMAGE, marks={"since": 2.2}, **FIRST)
    yield case("Identity", ROW, marks=TF)
    yield case("ZeroPadding1D", SEQUENCE, (1, 2))
    yield case("ZeroPadding2D", IMAGE, ((1, 0), (2, 3)))
    yield case("ZeroPadding2D", IMAGE, (1, 2), **FIRST)
    yield case("ZeroPadding3D", VOLUME, 1)
    yield case("Cropping1D", SEQUENCE, (1, 2))
    yield case("Cropping2D", IMAGE, ((1, 0), (2, 1)))
    yield case("Cropping3D", VOLUME, 1)
    yield case("UpSampling1D", SEQUENCE, 3)
    yield case("UpSampling2D", IMAGE, (2, 3), **FIRST)
    yield case("UpSampling2D", IMAGE, (2, 3), interpolation="bilinear", marks={"since": 2.2})
    yield case("UpSampling3D", VOLUME)
    yield case("Resizing", IMAGE, 4, 9, marks=TF)
    yield case("Resizing", IMAGE, 5, 9, interpolation="nearest", marks={**TF, "forward_only": True})
    yield case("Resizing", IMAGE, 3, 4, antialias=True, marks=KERAS_3)
    yield case("CenterCrop", IMAGE, 4, 3, marks=TF)
    yield case("CenterCrop", IMAGE, 8, 12, marks=TF)


def merges(keras):
    def joined(name, shapes, *arguments, **options):
        label = "_".join([name, *map(str, options.values()), str(len(shapes[1]))])
        label = "".join(c for c in label if c.isalnum() or c == "_")
        return label, shapes, lambda *x: getattr(keras.layers, name)(**options)(list(x)), {}

    for name in ("Add", "Multiply", "Average", "Maximum"):
        yield joined(name, [SEQUENCE] * 3)
    for name in ("Subtract", "Minimum"):
        yield (*joined(name, [SEQUENCE] * 2)[:3], {"since": 2.2})
    yield joined("Multiply", [IMAGE, (3,)])
    yield joined("Concatenate", [SEQUENCE, (2, 3)], axis=1)
    yield joined("Dot", [ROW, ROW], axes=-1, normalize=True)
    yield joined("Dot", [SEQUENCE, (3, 4)], axes=(2, 1))


def recurrent(keras):
    layers = keras.layers

    def embedded(x):
        return layers.Embedding(9, 3, mask_zero=True)(x)

    def on_words(name, make, **marks):
        return name, [(6,)], lambda x: make(embedded(x)), {"ids": True, **marks}

    for name in ("LSTM", "GRU", "SimpleRNN"):
        cell = getattr(layers, name)
        yield one_of(keras, name, SEQUENCE, 3)
        options = {"return_sequences": True, "go_backwards": True, "use_bias": False}
        yield one_of(keras, name, SEQUENCE, 2, activation="softsign", **options)
        yield on_words(f"masked_{name}", lambda x, c=cell: c(2, return_sequences=True)(x))
        yield on_words(f"masked_two_way_{name}", lambda x, c=cell: layers.Bidirectional(c(2))(x))
    yield one_of(keras, "LSTM", SEQUENCE, 2, recurrent_activation="hard_sigmoid")
    yield one_of(keras, "LSTM", SEQUENCE, 2, dropout=0.2, recurrent_dropout=0.2, marks=RANDOM)
    for after in (False, True):
        yield one_of(keras, "GRU", SEQUENCE, 2, reset_after=after, marks={"since": 2.2})
    for mode in ("concat", "sum", "mul", "ave"):

        def stacked(x, mode=mode):
            both = layers.Bidirectional(layers.LSTM(2, return_sequences=True), merge_mode=mode)
            return layers.GRU(2)(layers.TimeDistributed(layers.Dense(3))(both(x)))

        yield on_words(f"masked_stack_{mode}", stacked)

    def encoder_decoder(source, target):
        _, *states = layers.LSTM(2, return_state=True)(source)
        return layers.LSTM(2, return_sequences=True)(target, initial_state=states)

    def two_way_states(x):
        return layers.Concatenate()(list(layers.Bidirectional(layers.GRU(2, return_state=True))(x)))

    def joined(x, merge):
        other = layers.Embedding(9, 3)(x)
        return layers.GRU(2)(merge([embedded(x), other]))

    yield "encoder_decoder", [SEQUENCE, (4, 2)], encoder_decoder, {"since": 2.2}
    yield "two_way_states", [SEQUENCE], two_way_states, {"since": 2.2}
    yield "Masking", [SEQUENCE], lambda x: layers.LSTM(2)(layers.Masking()(x)), {"padded": True}
    yield on_words("masked_mean", lambda x: layers.GlobalAveragePooling1D()(x), since=2.2)
    ids = {"ids": True, **TF}
    yield "mask_through_add", [(6,)], lambda x: joined(x, layers.Add()), ids
    yield "mask_through_concatenate", [(6,)], lambda x: joined(x, layers.Concatenate()), ids
    yield (
        "mask_through_steps",
        [(6,)],
        lambda x: joined(x, layers.Concatenate(axis=1)),
        {"ids": True, **KERAS_3},
    )
    yield "mask_through_plus", [(6,)], lambda x: joined(x, lambda p: p[0] + p[1]), ids


def attention(keras):
    layers = keras.layers

    def cross(query, value, key):
        layer = layers.MultiHeadAttention(2, 3, value_dim=2, output_shape=4, use_bias=False)
        return layer(query, value, key)

    def scores(x):
        layer = layers.MultiHeadAttention(2, 2)
        return layer(x, x, use_causal_mask=True, return_attention_scores=True)[1]

    def given_mask(x, allowed):
        return layers.MultiHeadAttention(2, 2)(x, x, attention_mask=allowed > 0)

    def dropping(ids):
        x = layers.Embedding(9, 4, mask_zero=True)(ids)
        return layers.MultiHeadAttention(2, 2, dropout=0.1)(x, x)

    def encoder(ids):
        x = layers.Embedding(9, 4, mask_zero=True)(ids)
        attended = layers.MultiHeadAttention(2, 2)(x, x)
        x = layers.LayerNormalization()(layers.Add()([x, attended]))
        fed = layers.Dense(4)(layers.Dense(6, activation="gelu")(x))
        return layers.LayerNormalization()(layers.Add()([x, fed]))

    def two_blocks(ids):
        x = encoder(ids)
        x = layers.Add()([x, layers.MultiHeadAttention(2, 2)(x, x)])
        return layers.GlobalAveragePooling1D()(x)

    yield "two_attention_blocks", [(6,)], two_blocks, {"ids": True, **TF}
    yield "cross_attention", [(4, 3), (5, 2), (5, 4)], cross, TF
    yield "causal_attention_scores", [SEQUENCE], scores, TF
    yield "attention_with_dropout", [(6,)], dropping, {"ids": True, **RANDOM, **TF}
    yield "attention_with_a_mask", [(4, 3), (4, 4)], given_mask, TF
    yield "transformer_encoder", [(6,)], encoder, {"ids": True, **TF}


def operations(keras, version):
    if version < 2.4:
        return
    if version >= 3:
        ops = keras.ops
        mean, total, top, concat = ops.mean, ops.sum, ops.max, ops.concatenate
    else:
        import tensorflow as ops

        mean, total, top, concat = ops.reduce_mean, ops.reduce_sum, ops.reduce_max, ops.concat

    def arithmetic(x):
        y = ops.tanh(x * 2.0 - 1.0) / (ops.sqrt(ops.abs(x) + 1.0) + ops.exp(-x))
        return 3.0 - ops.maximum(y, ops.square(x)) + ops.sigmoid(x) ** 2.0

    def rearranged(x):
        y = ops.transpose(ops.reshape(x, (-1, 6, 7, 3)), (0, 2, 1, 3))
        y = ops.stack([mean(y, axis=1), total(x, axis=1), top(x, axis=1)], axis=1)
        return concat([ops.squeeze(ops.expand_dims(y, 2), 2), y], axis=-1)

    def caffe(x):
        return keras.applications.resnet50.preprocess_input(x) * 0.01

    # Keras 2 cannot write an ellipsis into a .keras file.
    ellipsis = {"h5_only": version < 3}
    yield "arithmetic", [SEQUENCE], arithmetic, {}
    yield "rearranged", [IMAGE], rearranged, {}
    yield "indexed", [IMAGE], lambda x: x[:, 1:-1:2, -1][..., ::-1][:, None], ellipsis
    yield "constant_rows", [SEQUENCE], lambda x: x + np.arange(3, dtype="float32"), {}
    yield "resnet_preprocessing", [IMAGE], caffe, ellipsis
    yield "mobilenet_preprocessing", [IMAGE], keras.applications.mobilenet_v2.preprocess_input, {}


def structures(keras):
    layers, models = keras.layers, keras.models

    def tower(frozen=False):
        x = layers.Input(ROW)
        first = layers.Dense(5, activation="tanh", trainable=not frozen)(x)
        return models.Model(x, layers.Dense(5)(layers.BatchNormalization()(first)))

    def siamese(left, right):
        shared = layers.Dense(3, activation="tanh", kernel_regularizer="l2")
        return layers.Concatenate()([shared(left), shared(shared_input(right))])

    def shared_input(x):
        return layers.Dense(5)(x)

    def nested_twice(left, right):
        inner = tower()
        return layers.Add()([inner(left), inner(right)])

    def nested_deep(x):
        inner = models.Sequential([layers.Dense(5, input_shape=ROW), tower(), layers.Dense(2)])
        return layers.Dense(2)(inner(x))

    def transfer(x):
        base = tower()
        base.trainable = False
        return layers.Dense(2)(base(x, training=False))

    def inference_only(x):
        return layers.Dense(2)(tower()(x, training=False))

    def penalised(x):
        penalty = keras.regularizers.l1_l2(l1=0.02, l2=0.05)
        return layers.Dense(2, kernel_regularizer=penalty, bias_regularizer="l1")(x)

    yield "siamese", [ROW, ROW], siamese, {}
    yield "nested_twice", [ROW, ROW], nested_twice, {}
    yield "nested_deep", [ROW], nested_deep, {}
    yield "nested_half_frozen", [ROW], lambda x: tower(frozen=True)(x), {}
    yield "transfer", [ROW], transfer, TF
    yield "inference_only", [ROW], inference_only, TF
    yield "penalised", [ROW], penalised, {}


def all_cases(keras, version):
    families = [convolutions, pooling, normalizations, activations, chance, shaping, merges]
    cases = [
        case for family in [*families, recurrent, attention, structures] for case in family(keras)
    ]
    for name, shapes, function, marks in [*cases, *operations(keras, version)]:
        if marks.get("since", 0) <= version <= marks.get("until", 9):
            yield name, shapes, function, marks
