"""Converts a Whisper checkpoint in the transformers layout to int8 CTranslate2, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from tqdm import trange

from bot.errors import SetupError
from bot.speech.local.checkpoint import Checkpoint, Floats
from bot.speech.local.model_files import download


def build(output: Path, downloads: Path, repository: str) -> None:
    config, generation = (
        json.loads(download(repository, name, downloads).read_bytes())
        for name in ("config.json", "generation_config.json")
    )
    if config.get("model_type") != "whisper" or "lang_to_id" not in generation:
        raise SetupError(
            f"{repository} is not a multilingual Whisper model. "
            "Set EARSHOT_WHISPER_MODEL to one, such as openai/whisper-small."
        )
    tokenizer = shutil.copyfile(download(repository, "tokenizer.json", downloads), output / "tokenizer.json")
    weights = Checkpoint(download(repository, "model.safetensors", downloads)).under("model")
    spec = WhisperSpec(
        *(config[f"{side}_{size}"] for side in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    )
    _fill_encoder(spec.encoder, weights.under("encoder"))
    _fill_decoder(spec.decoder, weights.under("decoder"))
    spec.register_vocabulary(_tokens(tokenizer, config["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize()
    spec.save(str(output))


def _tokens(tokenizer: Path, size: int) -> list[str]:
    described = json.loads(tokenizer.read_bytes())
    ids = described["model"]["vocab"] | {token["content"]: token["id"] for token in described["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(tokens))]


def _fill_encoder(spec: Any, weights: Checkpoint) -> None:
    for name in ("conv1", "conv2"):
        convolution = getattr(spec, name)
        convolution.weight, convolution.bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    _fill_stack(spec, weights, "encoder")


def _fill_decoder(spec: Any, weights: Checkpoint) -> None:
    spec.scale_embeddings = False
    _quantize(spec.embeddings, weights["embed_tokens.weight"])
    spec.projection.weight = spec.embeddings.weight
    spec.projection.weight_scale = spec.embeddings.weight_scale
    _fill_stack(spec, weights, "decoder")


def _fill_stack(spec: Any, weights: Checkpoint, side: str) -> None:
    spec.position_encodings.encodings = weights["embed_positions.weight"]
    _norm(spec.layer_norm, weights.under("layer_norm"))
    for number in trange(len(spec.layer), desc=f"Preparing Whisper's {side}", unit="layer"):
        layer, own = spec.layer[number], weights.under(f"layers.{number}")
        _attention(layer.self_attention, own, "self_attn", ["q k v", "out"])
        if side == "decoder":
            _attention(layer.attention, own, "encoder_attn", ["q", "k v", "out"])
        _norm(layer.ffn.layer_norm, own.under("final_layer_norm"))
        _linear(layer.ffn.linear_0, own, ["fc1"])
        _linear(layer.ffn.linear_1, own, ["fc2"])


def _attention(spec: Any, weights: Checkpoint, name: str, groups: list[str]) -> None:
    _norm(spec.layer_norm, weights.under(f"{name}_layer_norm"))
    for linear, group in zip(spec.linear, groups, strict=True):
        _linear(linear, weights.under(name), [f"{part}_proj" for part in group.split()])


def _norm(spec: Any, weights: Checkpoint) -> None:
    spec.gamma, spec.beta = weights["weight"], weights["bias"]


def _linear(spec: Any, weights: Checkpoint, names: list[str]) -> None:
    matrices = [weights[f"{name}.weight"] for name in names]
    _quantize(spec, np.concatenate(matrices))
    no_bias = np.zeros(len(matrices[0]), np.float32)
    spec.bias = np.concatenate([no_bias if name == "k_proj" else weights[f"{name}.bias"] for name in names])


def _quantize(spec: Any, weight: Floats) -> None:
    """CTranslate2's own scheme, applied matrix by matrix so that the float32 model is never in memory."""
    largest = np.maximum(weight.max(axis=1), -weight.min(axis=1))
    spec.weight_scale = 127 / np.where(largest == 0, np.float32(127), largest)
    weight *= spec.weight_scale[:, None]
    spec.weight = np.rint(weight, out=weight).astype(np.int8)
