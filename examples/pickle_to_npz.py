"""Copies the arrays out of a pickled Theano model, on a machine with no GPU and no Theano.

    python3 pickle_to_npz.py model.pkl model.npz

It needs only NumPy, and reads what either GPU backend saved, under Python 2 or 3. None of the pickle's own
classes is imported: each object becomes a placeholder that keeps its attributes.
"""

import argparse
import pickle
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

# Both backends save a GPU array as a call of one of these on a NumPy array.
GPU_ARRAYS = {"CudaNdarray_unpickler", "GpuArray_unpickler"}
NUMPY_NAMES = {"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"}


class Placeholder:
    """Stands for an object of any class, or for the result of any function."""

    held: dict[Any, Any]

    def __new__(cls, *arguments: Any, **options: Any) -> "Placeholder":
        self = super().__new__(cls)
        self.held = dict(enumerate(arguments))
        return self

    def __setstate__(self, state: Any) -> None:
        self.held.update(state if isinstance(state, dict) else {"state": state})

    def __setitem__(self, key: Any, value: Any) -> None:
        self.held[key] = value

    def append(self, value: Any) -> None:
        self.held[len(self.held)] = value


class ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name in GPU_ARRAYS:
            return lambda array, context=None: array
        if name == "OrderedDict":
            return dict
        if name == "_reconstructor":  # how protocols 0 and 1 make an object
            return lambda cls, base, state: Placeholder() if state is None else Placeholder(state)
        if (module.split(".")[0] == "numpy" and name in NUMPY_NAMES) or (module, name) == (
            "_codecs",
            "encode",
        ):
            return super().find_class(module, name)
        return Placeholder


def arrays_in(model: Any) -> Iterator[tuple[str, Any]]:
    """Yield each array once, with the shortest path of attributes, keys and indices that leads to it."""
    queue: deque[tuple[tuple[str, ...], Any]] = deque([((), model)])
    seen = set()
    while queue:
        path, item = queue.popleft()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray) and item.dtype != object:
            yield ".".join(path) or "array", item
        elif isinstance(item, Placeholder) and isinstance(item.held.get("container"), Placeholder):
            queue.append((path, item.held["container"].held["storage"][0]))  # a shared variable's value
        elif isinstance(item, (Placeholder, dict)):
            members = item.held if isinstance(item, Placeholder) else item
            for index, (key, value) in enumerate(members.items()):
                queue.append(((*path, str(key if isinstance(key, (str, int)) else index)), value))
        elif isinstance(item, (list, tuple, np.ndarray)):
            values = item.flat if isinstance(item, np.ndarray) else item
            queue.extend(((*path, str(index)), value) for index, value in enumerate(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pickle", type=Path)
    parser.add_argument("npz", type=Path)
    options = parser.parse_args()
    try:
        with options.pickle.open("rb") as file:
            objects = []
            while file.peek(1):  # some programs dump one array after another
                objects.append(ArrayUnpickler(file, encoding="latin1").load())
        arrays = dict(arrays_in(objects[0] if len(objects) == 1 else objects))
    except Exception as error:  # unpickling can raise anything
        sys.exit(f"Cannot read {options.pickle} as a pickle: {type(error).__name__}: {error}")
    if not arrays:
        sys.exit(f"{options.pickle} holds no array.")
    try:
        with options.npz.open("xb") as out:
            np.savez(out, **arrays)
    except OSError as error:
        sys.exit(f"Cannot write {options.npz}: {error.strerror}.")
    for name, array in arrays.items():
        print(name, array.dtype, array.shape)


if __name__ == "__main__":
    main()
