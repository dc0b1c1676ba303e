"""Write training checkpoints as the ONNX files in pretrained/neural.

python -m scripts.neural.export RUN_FOLDER strangers voiceprints
"""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from scripts.neural.network import Network
from scripts.neural.phase import Phase
from scripts.neural.voiceprints import Voiceprints
from sepcore.models.neural.network import BINS, FOLDER, FORMAT_VERSION, ROLES, load
from sepcore.models.neural.phase import FEATURES

OUTPUTS = {
    "voices": ["masks"],
    "background": ["masks"],
    "strangers": ["masks", "overlap"],
    "voiceprints": ["prints", "speech"],
    "phase": ["change", "variance"],
}
LENGTH_AXES = dict.fromkeys(("power", "hints", "overlap", "prints", "speech"), 1) | {
    "masks": 2,
    "patches": 0,
    "change": 0,
    "variance": 0,
}


def store_as_float16(model: onnx.ModelProto) -> None:
    """Halve the file. The runtime folds the casts away when it loads, and computes in float32."""
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size > 1000:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(
                0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            )


class Unhinted(nn.Module):
    """A network that never learnt hints or overlaps, without that input and output."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, power: Tensor, roles: Tensor) -> tuple[Tensor]:
        return self.network(power, roles, torch.zeros_like(power[..., :2]))[:1]


def example_inputs(name: str, frames: int) -> dict[str, Tensor]:
    if name == "phase":
        return {"patches": torch.randn(frames, FEATURES) / 2}
    inputs = {"power": torch.rand(1, frames, BINS)}
    if name != "voiceprints":
        inputs["roles"] = torch.tensor([[ROLES.index("speech"), ROLES.index("speech"), 0]])
    if name == "strangers":
        inputs["hints"] = torch.rand(1, frames, 2).round()
    return inputs


def export(name: str, weights: dict[str, Tensor], path: Path) -> None:
    network = {"phase": Phase, "voiceprints": Voiceprints}.get(name, Network)()
    network.load_state_dict({key: weights[key] for key in network.state_dict()})
    if name in ("voices", "background"):
        network = Unhinted(network)
    inputs, data = example_inputs(name, 16), io.BytesIO()
    torch.onnx.export(
        network.eval(),
        tuple(inputs.values()),
        data,
        input_names=list(inputs),
        output_names=OUTPUTS[name],
        dynamic_axes={
            key: {axis: "length"} for key, axis in LENGTH_AXES.items() if key in (*inputs, *OUTPUTS[name])
        },
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(data.getvalue())
    store_as_float16(model)
    model.model_version = FORMAT_VERSION
    helper.set_model_props(model, {"roles": " ".join(ROLES)})
    onnx.save(model, path)

    probe = example_inputs(name, 50)
    found = load(path).run(None, {key: value.numpy() for key, value in probe.items()})
    for ours, original in zip(found, network(*probe.values()), strict=True):
        np.testing.assert_allclose(ours, original.detach(), atol=0.02 * original.abs().max().item())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("networks", nargs="+", choices=OUTPUTS)
    arguments = parser.parse_args()
    for name in arguments.networks:
        export(name, torch.load(arguments.run / f"{name}.pt")["network"], FOLDER / f"{name}.onnx")


if __name__ == "__main__":
    main()
