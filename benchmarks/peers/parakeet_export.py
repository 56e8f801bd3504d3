"""Exports Parakeet the stock way: transformers, `torch.onnx.export`, then `quantize_dynamic` on MatMul.

Run it once, in an environment of its own that has torch, transformers, librosa, onnx and onnxruntime:

    python -P benchmarks/peers/parakeet_export.py OUTPUT_FOLDER [CHECKPOINT]
"""

import sys
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor
from transformers import AutoTokenizer, ParakeetForTDT


class Encoder(torch.nn.Module):
    def __init__(self, model: ParakeetForTDT) -> None:
        super().__init__()
        self.encoder, self.projector = model.encoder, model.encoder_projector

    def forward(self, features: Tensor) -> Tensor:
        return self.projector(self.encoder(features).last_hidden_state)


class Step(torch.nn.Module):
    """The predictor and the joint network in one graph, as published exports have them."""

    def __init__(self, model: ParakeetForTDT) -> None:
        super().__init__()
        self.decoder, self.head = model.decoder, model.joint.head

    def forward(self, frame: Tensor, token: Tensor, output: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
        hidden, state = self.decoder.lstm(self.decoder.embedding(token), (output, cell))
        return self.head(torch.relu(frame + self.decoder.decoder_projector(hidden))), *state


def export(folder: Path, checkpoint: str = "nvidia/parakeet-tdt-0.6b-v3") -> None:
    model = ParakeetForTDT.from_pretrained(checkpoint, attn_implementation="eager").eval()
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(folder)
    state = torch.zeros(2, 1, 640)
    step = {"frame": state[:1], "token": torch.tensor([[0]]), "output": state, "cell": state.clone()}
    for name, module, inputs, axes in (
        ("encoder", Encoder(model), {"features": torch.randn(1, 500, 128)}, {"features": {1: "steps"}}),
        ("step", Step(model), step, None),
    ):
        exact = folder / "float32" / f"{name}.onnx"
        small = folder / "int8" / f"{name}.onnx"
        for path in (exact, small):
            path.parent.mkdir(exist_ok=True)
        with torch.no_grad():
            arguments = tuple(inputs.values())
            torch.onnx.export(
                module.eval(),
                arguments,
                str(exact),
                input_names=list(inputs),
                dynamic_axes=axes,
                dynamo=False,
            )
        quantize_dynamic(exact, small, op_types_to_quantize=["MatMul"], weight_type=QuantType.QInt8)


if __name__ == "__main__":
    export(Path(sys.argv[1]), *sys.argv[2:])
