"""Write a training checkpoint as the ONNX file that sepcore ships.

python -m scripts.neural.export RUN_FOLDER/voices.pt pretrained/neural/voices.onnx
"""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from scripts.neural.network import Network
from sepcore.models.neural.network import BINS, FORMAT_VERSION, ROLES, load


def store_as_float16(model: onnx.ModelProto) -> None:
    """Halve the file. The runtime folds the casts away when it loads, and computes in float32."""
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size > 1000:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(
                0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            )


def export(network: Network, path: Path) -> None:
    roles = torch.tensor([[ROLES.index("speech"), ROLES.index("speech"), 0]])
    data = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        (torch.rand(1, 16, BINS), roles),
        data,
        input_names=["power", "roles"],
        output_names=["masks"],
        dynamic_axes={"power": {1: "frames"}, "masks": {2: "frames"}},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(data.getvalue())
    store_as_float16(model)
    model.model_version = FORMAT_VERSION
    helper.set_model_props(model, {"roles": " ".join(ROLES)})
    onnx.save(model, path)

    probe = torch.rand(1, 50, BINS)
    (masks,) = load(path).run(None, {"power": probe.numpy(), "roles": roles.numpy()})
    np.testing.assert_allclose(masks, network(probe, roles).detach(), atol=0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    network = Network()
    network.load_state_dict(torch.load(arguments.weights, map_location="cpu")["network"])
    export(network, arguments.out)


if __name__ == "__main__":
    main()
