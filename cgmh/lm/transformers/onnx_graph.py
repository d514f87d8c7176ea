"""Building ONNX Runtime graphs with 8-bit weights, and keeping them on disk.

The runtime saves the weights as its `MatMulNBits` kernels want them, and maps that file.
"""

import platform
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from cgmh.lm.disk_cache import kept_folder

_LAYOUT = 1  # raise it when a graph or a block changes
BLOCK = 64
"""How many weights share a scale. With 128, AVX-512 rounds a batch's odd row in another way."""
CONTRIB = {"domain": "com.microsoft"}
"""For the runtime's own operators."""

Blocks = tuple[np.ndarray, np.ndarray]
"""A layer's levels, with 128 for zero and the axes (row, block, place); and each block's scale."""


class Graph:
    """Nodes, whose values go by name. Weights are written to the file `data` as they come."""

    def __init__(self, data: Path) -> None:
        import onnx  # only when a model is first loaded

        self.data, self._onnx, self._names = data, onnx, map(str, count())
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def input(self, name: str, dtype: Any, default: np.ndarray | None = None) -> str:
        self._inputs.append(self._declared(name, dtype))
        return name if default is None else self._constant(default, name)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is no name is a constant."""
        names = [
            own if isinstance(own, str) else self._constant(own, next(self._names))
            for own in inputs
        ]
        output = next(self._names)
        self._nodes.append(self._onnx.helper.make_node(kind, names, [output], **attributes))
        return output

    def cast(self, value: str, *dtypes: Any) -> str:
        for dtype in dtypes:
            value = self.op("Cast", value, to=self._type(dtype))
        return value

    def times(self, rows: str, blocks: Blocks, width: int) -> str:
        """Rows of that width, rounded to 8 bits in the same blocks, times a layer's weights."""
        levels, scales = blocks
        sizes = {"K": width, "N": len(levels), "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        weights = self._stored(levels), self._stored(scales)
        return self.op("MatMulNBits", rows, *weights, **CONTRIB, **sizes)

    def save(self, outputs: Mapping[str, Any], path: Path) -> None:
        """Given each output's type."""
        helper = self._onnx.helper
        declared = [self._declared(*pair) for pair in outputs.items()]
        graph = helper.make_graph(self._nodes, "cgmh", self._inputs, declared, self._constants)
        versions = [helper.make_opsetid("", 23), helper.make_opsetid(CONTRIB["domain"], 1)]
        self._onnx.save(helper.make_model(graph, opset_imports=versions, ir_version=11), path)

    def _constant(self, value: Any, name: str) -> str:
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _stored(self, array: np.ndarray) -> str:
        kind = {"data_type": self._type(array.dtype), "data_location": "EXTERNAL"}
        tensor = self._onnx.TensorProto(name=next(self._names), dims=array.shape, **kind)
        with self.data.open("ab") as file:
            place = {"location": self.data.name, "offset": file.tell(), "length": array.nbytes}
            file.write(np.ascontiguousarray(array).data)
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return tensor.name

    def _declared(self, name: str, dtype: Any) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), None)

    def _type(self, dtype: Any) -> Any:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def kept_graph(
    key: str, build: Callable[[Graph], Mapping[str, Any]], threads: int, spin: bool = False
) -> Any:
    """The runtime's session. `build` adds the nodes, and gives the outputs.

    With `spin`, its threads stay awake between runs.
    """
    import onnxruntime

    def session(path: Path, save_as: Path | None = None) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # which plans afresh for each shape, and shapes vary
        entries = {"force_spinning_stop": str(int(not spin))}
        if save_as:
            options.optimized_model_filepath = str(save_as)
            entries["optimized_model_external_initializers_file_name"] = "weights"
            entries["save_external_prepacked_constant_initializers"] = "1"
        for name, value in entries.items():
            options.add_session_config_entry(f"session.{name}", value)
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def make(folder: Path) -> None:
        graph, plain = Graph(folder / "plain"), folder / "plain.onnx"
        graph.save(build(graph), plain)
        try:
            session(plain, save_as=folder / "model.onnx")
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail as error:  # as on a full disk
            raise OSError(str(error)) from error
        plain.unlink()
        graph.data.unlink()

    onnxruntime.disable_telemetry_events()
    folder = kept_folder(
        f"{key} {platform.machine()}", f"{_LAYOUT} {onnxruntime.__version__}", make
    )
    return session(folder / "model.onnx")
