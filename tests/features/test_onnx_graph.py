import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from vocevt.features.onnx_graph import Graph


def test_onnx_accepts_a_graph_and_computes_what_was_meant():
    graph, weights = Graph(), np.arange(8, dtype=np.float32).reshape(2, 4)
    left, right = graph.split(graph.apply("MatMul", graph.add_input("x", [None, 2]), weights), 2)
    offset = graph.apply("Cast", np.array([[-3, 1], [4, 5]], np.int8).T, to=1)
    total = graph.apply("Add", graph.apply("Transpose", graph.apply("Mul", left, right), perm=[1, 0]), offset)
    model = onnx.load_from_string(graph.serialise(graph.apply("ReduceMax", total, np.array([-1])), [2, 1]))
    onnx.checker.check_model(model, full_check=True)
    x = np.array([[1, -2], [0.5, 3]], np.float32)
    product = x @ weights
    expected = ((product[:, :2] * product[:, 2:]).T + np.array([[-3, 4], [1, 5]])).max(axis=1, keepdims=True)
    assert np.array_equal(ReferenceEvaluator(model).run(None, {"x": x})[0], expected)
