"""BERT and DeBERTa-v3 as ONNX graphs that point into the published weights.

A graph takes `words`, the tokens' rows of the word table, and `attention_mask`. Looking the rows up
outside the graph leaves the table on disk. Between layers, each token of the batch is one row.
"""

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from gate.models.compiled import WEIGHTS_PLACEHOLDER

TYPES = {"F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}


class Encoder:
    def __init__(self, config, weights):
        """`weights` is the index of the safetensors file."""
        assert config.hidden_act == "gelu"
        self.config, self.weights = config, weights
        self.nodes, self.tensors = [], {}
        self.width, self.heads = config.hidden_size, config.num_attention_heads
        self.shape = self.op("Shape", "attention_mask")
        self.length = self.op("Gather", self.shape, 1)
        self.present = self.op("Cast", "attention_mask", to=TensorProto.FLOAT)
        absent = self.op("Unsqueeze", self.op("Sub", 1.0, self.present), [1, 2])
        self.penalty = self.op("Mul", absent, -1e30)
        self.head_shape = self.op("Concat", self.shape, [self.heads, -1], axis=0)

    def op(self, kind, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value):
        name = f"c{len(self.tensors)}"
        array = np.asarray(value, np.float32 if isinstance(value, float) else np.int64)
        self.tensors[name] = numpy_helper.from_array(array, name)
        return name

    def weight(self, name):
        entry = self.weights[name]
        start, end = entry["data_offsets"]
        tensor = TensorProto(name=name, dims=entry["shape"], data_type=TYPES[entry["dtype"]])
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {
            "location": WEIGHTS_PLACEHOLDER,
            "offset": start,
            "length": end - start,
        }.items():
            tensor.external_data.add(key=key, value=str(value))
        self.tensors[name] = tensor
        return self.op("Cast", name, to=TensorProto.FLOAT)

    def parameters(self, name):
        return self.weight(f"{name}.weight"), self.weight(f"{name}.bias")

    def dense(self, rows, name):
        return self.op("Gemm", rows, *self.parameters(name), transB=1)

    def norm(self, rows, name):
        scale, shift = self.parameters(f"{name}.LayerNorm")
        return self.op("LayerNormalization", rows, scale, shift, epsilon=self.config.layer_norm_eps)

    def rows(self, values):
        return self.op("Reshape", values, [-1, self.width])

    def by_text(self, rows):
        return self.op("Reshape", rows, self.op("Concat", self.shape, [self.width], axis=0))

    def by_head(self, rows):
        return self.op("Transpose", self.op("Reshape", rows, self.head_shape), perm=[0, 2, 1, 3])

    def flipped(self, values):
        return self.op("Transpose", values, perm=[0, 1, 3, 2])

    def layer(self, rows, name, scores, value):
        """All of a layer that follows its attention scores."""
        shares = self.op("Softmax", self.op("Add", scores, self.penalty))
        mixed = self.rows(self.op("Transpose", self.op("MatMul", shares, value), perm=[0, 2, 1, 3]))
        rows = self.add_back(rows, mixed, f"{name}.attention.output")
        inner = self.op("Gelu", self.dense(rows, f"{name}.intermediate.dense"))
        return self.add_back(rows, inner, f"{name}.output")

    def add_back(self, rows, change, name):
        return self.norm(self.op("Add", self.dense(change, f"{name}.dense"), rows), name)

    def finish(self, output):
        inputs = [
            helper.make_tensor_value_info("words", TensorProto.FLOAT, ["b", "t", self.width]),
            helper.make_tensor_value_info("attention_mask", TensorProto.INT64, ["b", "t"]),
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["b", "n"])]
        graph = helper.make_graph(self.nodes, "encoder", inputs, outputs, self.tensors.values())
        return helper.make_model(
            graph, ir_version=9, opset_imports=[onnx.OperatorSetIdProto(version=20)]
        )


def bert_embedder(config, weights, normalize):
    g = Encoder(config, weights)
    places = g.op("Range", 0, g.length, 1)
    first_type = g.op("Gather", g.weight("embeddings.token_type_embeddings.weight"), 0)
    positions = g.op("Gather", g.weight("embeddings.position_embeddings.weight"), places)
    rows = g.norm(g.rows(g.op("Add", g.op("Add", "words", first_type), positions)), "embeddings")
    for number in range(config.num_hidden_layers):
        name = f"encoder.layer.{number}"
        query, key, value = (
            g.by_head(g.dense(rows, f"{name}.attention.self.{part}"))
            for part in ("query", "key", "value")
        )
        scores = g.op("Mul", g.op("MatMul", query, g.flipped(key)), (g.width / g.heads) ** -0.5)
        rows = g.layer(rows, name, scores, value)
    kept = g.op("Mul", g.by_text(rows), g.op("Unsqueeze", g.present, [2]))
    mean = g.op("Div", g.op("ReduceSum", kept, [1], keepdims=0), g.op("ReduceSum", g.present, [1]))
    return g.finish(g.op("LpNormalization", mean) if normalize else mean)


def deberta_classifier(config, weights):
    g = Encoder(config, weights)
    distances = g.norm(g.weight("deberta.encoder.rel_embeddings.weight"), "deberta.encoder")
    used, forward, backward = _buckets(g)

    def by_distance(tokens, projection, buckets):
        table = g.op("Reshape", g.dense(distances, projection), [0, g.heads, -1])
        table = g.op("Slice", g.op("Transpose", table, perm=[1, 2, 0]), *used, [2])
        return g.op("GatherElements", g.op("MatMul", tokens, table), buckets, axis=3)

    rows = g.norm(g.rows("words"), "deberta.embeddings")
    for number in range(config.num_hidden_layers):
        name = f"deberta.encoder.layer.{number}"
        parts = [f"{name}.attention.self.{part}_proj" for part in ("query", "key", "value")]
        query, key, value = (g.by_head(g.dense(rows, part)) for part in parts)
        scores = g.op("MatMul", query, g.flipped(key))
        scores = g.op("Add", scores, by_distance(query, parts[1], forward))
        scores = g.op("Add", scores, g.flipped(by_distance(key, parts[0], backward)))
        rows = g.layer(rows, name, g.op("Mul", scores, (3 * g.width / g.heads) ** -0.5), value)
    first = g.op("Gather", g.by_text(rows), 0, axis=1)
    return g.finish(g.dense(g.op("Gelu", g.dense(first, "pooler.dense")), "classifier"))


def _buckets(g):
    """The stretch of distance buckets that a batch uses, and each pair of tokens' place in it."""
    reach, span = g.config.max_position_embeddings, g.config.position_buckets
    table = make_log_bucket_position(torch.arange(-reach, reach + 1), span, reach).long()
    places = g.op("Range", 0, g.length, 1)
    apart = g.op("Clip", g.op("Sub", g.op("Unsqueeze", places, [1]), places), -reach, reach)
    buckets = g.op("Gather", (table + span).clamp(0, 2 * span - 1), g.op("Add", apart, reach))
    low, high = (g.op("Reshape", g.op(end, buckets), [1]) for end in ("ReduceMin", "ReduceMax"))
    buckets = g.op("Sub", buckets, low)
    shape = g.op("Concat", g.op("Gather", g.shape, [0]), [g.heads, 1, 1], axis=0)
    both = (g.op("Expand", each, shape) for each in (buckets, g.op("Transpose", buckets)))
    return (low, g.op("Add", high, 1)), *both
