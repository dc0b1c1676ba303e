"""Write a training checkpoint as the ONNX file that sepcore ships.

python -m scripts.songs.export CHECKPOINT.pt pretrained/songs/stems.onnx
"""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch

from scripts.neural.export import store_as_float16
from scripts.songs.network import Network
from sepcore.models.neural.network import FORMAT_VERSION, ROLES, load
from sepcore.models.song.network import CELLS


def export(network: Network, path: Path) -> None:
    network.register_buffer("combs", network.combs)  # as a weight it is stored once, not once for each use
    data, free = io.BytesIO(), {0: "songs", 1: "frames"}
    torch.onnx.export(
        network.eval(),
        tuple(torch.rand(2, 2, 16, CELLS)),
        data,
        input_names=["middle", "side"],
        output_names=["shares"],
        dynamic_axes={"middle": free, "side": free, "shares": {0: "songs", 2: "frames"}},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(data.getvalue())
    store_as_float16(model)
    model.model_version = FORMAT_VERSION
    onnx.helper.set_model_props(model, {"roles": " ".join(ROLES)})
    onnx.save(model, path)

    middle, side = torch.rand(2, 3, 50, CELLS) ** 4
    (shares,) = load(path).run(None, {"middle": middle.numpy(), "side": side.numpy()})
    np.testing.assert_allclose(shares, network(middle, side).detach(), atol=0.02)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    network = Network()
    network.load_state_dict(torch.load(arguments.checkpoint)["network"])
    export(network, arguments.out)


if __name__ == "__main__":
    main()
