"""Writing a network as the ONNX file that sepcore ships, and reading its weights back from that file."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from scripts.training.recipe import Recipe
from sepcore.networks import sessions

HALF = ".half"  # ends the name of a weight that is stored as float16


def export(recipe: Recipe, minutes: float, path: Path) -> None:
    """Write the network and its minutes of training, and check that onnxruntime agrees with PyTorch."""
    data = io.BytesIO()
    torch.onnx.export(
        recipe.network.eval(),
        recipe.example_inputs(16),
        data,
        input_names=list(recipe.inputs),
        output_names=list(recipe.outputs),
        dynamic_axes=recipe.inputs | recipe.outputs,
        opset_version=17,
        do_constant_folding=False,  # folding would rename the weights, and `load` goes by their names
        dynamo=False,
    )
    model = onnx.load_from_string(data.getvalue())
    _store_as_float16(model)
    model.model_version = sessions.FORMAT_VERSION
    helper.set_model_props(model, {"minutes": f"{minutes:.0f}"})
    onnx.save(model, path)

    probe = recipe.example_inputs(50)
    found = sessions.load(path).run(None, dict(zip(recipe.inputs, map(np.asarray, probe), strict=True)))
    expected = recipe.network(*probe)
    for ours, original in zip(found, expected if len(found) > 1 else [expected], strict=True):
        np.testing.assert_allclose(ours, original.detach(), atol=0.02 * original.abs().max().item())


def load(recipe: Recipe, path: Path) -> float:
    """Give the network the weights of an exported file, and return their minutes of training."""
    model = onnx.load(path)
    stored = {each.name.removesuffix(HALF): numpy_helper.to_array(each) for each in model.graph.initializer}
    # The exporter stores equal weights, such as untrained ones, only once.
    stored |= {
        node.output[0]: stored[node.input[0]]
        for node in model.graph.node
        if node.op_type == "Identity" and node.input[0] in stored
    }
    recipe.network.load_state_dict({name: torch.tensor(stored[name]) for name in recipe.network.state_dict()})
    return next(float(each.value) for each in model.metadata_props if each.key == "minutes")


def _store_as_float16(model: onnx.ModelProto) -> None:
    """Halve the file. The runtime folds the casts away when it loads, and computes in float32."""
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size > 1000:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), name + HALF))
            cast = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
