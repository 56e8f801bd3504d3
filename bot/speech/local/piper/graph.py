"""Rewrites a published voice (VITS with a HiFi-GAN vocoder) as two faster graphs.

The first takes a sentence's phonemes through the vocoder's first stage. The second makes sound from
any stretch of that, so stretches fit the cache and run side by side. What comes after the phonemes'
durations is int8, except the last stage, where rounding would be heard as hiss.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import onnx
from onnx import helper

from bot.speech.local.piper.convolution import Writer, attributes

Nodes = Sequence[onnx.NodeProto]


def split_voice(model: onnx.ModelProto) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """`model` has had its constants folded. One of another build raises ValueError or LookupError."""
    nodes = list(model.graph.node)
    first, second, *_, last = (node for node in nodes if node.op_type == "ConvTranspose")
    (durations,) = (node for node in nodes if node.op_type == "Ceil")
    vocoder, sound, final = (_from(node, nodes) for node in (first, second, last))
    timed = {node.output[0] for node in _from(durations, nodes)}

    writer = Writer(model.graph)
    for node in _without(nodes, vocoder):
        if node.op_type == "Conv" and node.output[0] in timed:
            rows = writer.convolve(node, writer.to_rows(node.input[0]), int8=True)
            writer.from_rows(rows, node.output[0])
        else:
            writer.nodes.append(node)
    rows = _in_rows(writer, _without(vocoder, sound), writer.to_rows(first.input[0]))
    sentence = _model(model, writer, list(model.graph.input), rows)

    writer = Writer(model.graph)
    rows = _in_rows(writer, _without(sound, final), "rows")
    samples = _as_image(writer, final[1:], writer.upsample(last, rows, int8=False))
    stretch = _model(model, writer, [_floats("rows", 2)], samples)
    helper.set_model_props(stretch, {"reach": str(_reach(sound))})
    return sentence, stretch


def _from(start: onnx.NodeProto, nodes: Nodes) -> list[onnx.NodeProto]:
    """`start` and all that depends on it."""
    found, values = [start], set(start.output)
    for node in nodes:
        if not values.isdisjoint(node.input):
            found.append(node)
            values.update(node.output)
    return found


def _without(nodes: Nodes, others: Nodes) -> list[onnx.NodeProto]:
    outputs = {node.output[0] for node in others}
    return [node for node in nodes if node.output[0] not in outputs]


def _in_rows(writer: Writer, nodes: Nodes, rows: str) -> str:
    values = {name: name for name in writer.constants} | {nodes[0].input[0]: rows}
    for node in nodes:
        if node.op_type == "ConvTranspose":
            rows = writer.upsample(node, values[node.input[0]], int8=True)
        elif node.op_type == "Conv":
            rows = writer.convolve(node, values[node.input[0]], int8=True)
        else:
            rows = writer.add(node.op_type, *(values[name] for name in node.input), **attributes(node))
        values[node.output[0]] = rows
    return rows


def _as_image(writer: Writer, nodes: Nodes, rows: str) -> str:
    """ONNX Runtime has its direct float kernels for 2-D convolutions only."""
    *_, mix = (node for node in nodes if node.op_type == "Conv")
    (squash,) = (node for node in nodes if node.op_type == "Tanh")
    image = writer.add("Unsqueeze", rows, writer.constant([0, 1]))
    image = writer.add("Transpose", image, perm=[0, 3, 1, 2])
    values = {name: name for name in writer.constants} | {nodes[0].input[0]: image}
    for node in _without(nodes, _from(mix, nodes)):
        inputs, options = [values[name] for name in node.input], attributes(node)
        if node.op_type == "Conv":
            inputs[1] = writer.constant(writer.array(inputs[1])[:, :, None])
            before, after = options["pads"]
            options = {"dilations": [1, *options["dilations"]], "pads": [0, before, 0, after]}
        image = values[node.output[0]] = writer.add(node.op_type, *inputs, **options)
    return writer.add(squash.op_type, writer.mix_down(mix, image))


def _reach(nodes: Nodes) -> int:
    """How many input rows on either side affect a sample."""
    reach: defaultdict[str, float] = defaultdict(float)
    samples_per_row = 1
    for node in nodes:
        options, own = attributes(node), 0.0
        if node.op_type == "ConvTranspose":
            own = 1 / samples_per_row
            samples_per_row *= options["strides"][0]
        elif node.op_type == "Conv":
            own = max(options["pads"]) / samples_per_row
        reach[node.output[0]] = own + max(reach[name] for name in node.input)
    return math.ceil(max(reach.values()))


def _floats(name: str, rank: int | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * rank if rank else None)


def _model(source: onnx.ModelProto, writer: Writer, inputs: list[onnx.ValueInfoProto], output: str) -> onnx.ModelProto:
    used = {name for node in writer.nodes for name in node.input}
    constants = [tensor for name, tensor in writer.constants.items() if name in used]
    graph = helper.make_graph(writer.nodes, "voice", inputs, [_floats(output)], constants)
    opsets = [opset for opset in source.opset_import if not opset.domain]
    opsets.append(helper.make_opsetid("com.microsoft", 1))
    return helper.make_model(graph, ir_version=source.ir_version, opset_imports=opsets)
