"""Turns the publisher's float32 checkpoint into the graphs that the engine runs."""

import json
from pathlib import Path

from onnx import TensorProto

from bot.speech.local.checkpoint import Checkpoint
from bot.speech.local.model_files import download
from bot.speech.local.parakeet.encoder_graph import write_encoder, write_subsampler
from bot.speech.local.parakeet.graph import Graph
from bot.speech.local.parakeet.model import PREDICTOR_WIDTH, REPOSITORY


def build(output: Path, downloads: Path) -> None:
    tokenizer = json.loads(download(REPOSITORY, "tokenizer.json", downloads).read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    (output / "tokens.json").write_text(json.dumps(sorted(vocabulary, key=vocabulary.get)))
    weights = Checkpoint(download(REPOSITORY, "model.safetensors", downloads))
    _write_predictor(output / "predictor.onnx", weights.under("decoder"))
    _write_joint(output / "joint.onnx", weights.under("joint.head"))
    write_subsampler(output / "subsampler.onnx", weights.under("encoder.subsampling"))
    write_encoder(output / "encoder.onnx", weights)


def _write_predictor(path: Path, weights: Checkpoint) -> None:
    """One step of the two-layer LSTM. Its state is each layer's output and cell, side by side."""
    graph = Graph(path)
    hidden = graph.op("Gather", weights["embedding.weight"], graph.input("token", [1], TensorProto.INT64))
    before = graph.split(graph.input("state", [1, 4 * PREDICTOR_WIDTH]), 4)
    after = []
    for layer in range(2):
        output, cell = before[2 * layer : 2 * layer + 2]
        bias = weights[f"lstm.bias_ih_l{layer}"] + weights[f"lstm.bias_hh_l{layer}"]
        fresh = graph.linear(hidden, weights[f"lstm.weight_ih_l{layer}"], bias)
        gates = graph.op("Add", fresh, graph.linear(output, weights[f"lstm.weight_hh_l{layer}"]))
        admit, keep, candidate, show = graph.split(gates, 4)
        kept = graph.op("Mul", graph.op("Sigmoid", keep), cell)
        added = graph.op("Mul", graph.op("Sigmoid", admit), graph.op("Tanh", candidate))
        cell = graph.op("Add", kept, added)
        hidden = graph.op("Mul", graph.op("Sigmoid", show), graph.op("Tanh", cell))
        after += [hidden, cell]
    prediction = graph.linear(hidden, weights["decoder_projector.weight"], weights["decoder_projector.bias"])
    graph.save(prediction=prediction, next_state=graph.op("Concat", *after, axis=1))


def _write_joint(path: Path, weights: Checkpoint) -> None:
    graph = Graph(path)
    both = graph.op("Add", *(graph.input(name, [1, PREDICTOR_WIDTH]) for name in ("frame", "prediction")))
    graph.save(scores=graph.linear(graph.op("Relu", both), weights["weight"], weights["bias"]))
