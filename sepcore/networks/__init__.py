"""Running the bundled networks with onnxruntime. The model cards in pretrained/ describe their inputs."""
