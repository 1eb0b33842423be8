from numpy.typing import NDArray

class Formatter:
    def table(self, values: NDArray) -> memoryview: ...
    def decisions(self, scores: NDArray, with_labels: bool) -> memoryview: ...
    def coordinate(self, rows: NDArray, columns: NDArray, values: NDArray) -> memoryview: ...
    def svmlight(
        self,
        targets: NDArray,
        costs: NDArray,
        widths: NDArray,
        columns: NDArray,
        values: NDArray,
        first: int,
        ending: bytes,
    ) -> memoryview: ...
