"""Writes snake.onnx: two convolutions with seeded weights, and between them a node of a custom domain."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def main() -> None:
    random = np.random.default_rng(0)
    shapes = {"w1": (4, 1, 3), "w2": (1, 4, 3)}
    weights = [
        numpy_helper.from_array(random.normal(0, 0.5, shape).astype(np.float32), name) for name, shape in shapes.items()
    ]
    nodes = [
        helper.make_node("Conv", ["audio", "w1"], ["wide"], "widen", pads=[1, 1]),
        helper.make_node("Snake", ["wide"], ["bent"], "bend", domain="com.example", alpha=2.0),
        helper.make_node("Conv", ["bent", "w2"], ["out"], "mix", pads=[1, 1]),
    ]
    audio, out = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 1, 32]) for name in ("audio", "out"))
    graph = helper.make_graph(nodes, "snake", [audio], [out], weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.example", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), Path(__file__).with_name("snake.onnx"))


if __name__ == "__main__":
    main()
