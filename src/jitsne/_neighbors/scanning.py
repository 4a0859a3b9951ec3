"""The search of rows under a `Geometry`, by scanning all rows or some cells of them."""

import numpy as np

from .._input import Input
from .._runtime.threads import Report, Threads
from .._runtime.types import Integers, Matrix
from .geometry import Geometry
from .inverted_file.index import InvertedFile
from .inverted_file.symmetric import SymmetricCandidates
from .precision import refine
from .result import Block, Neighbors, collect
from .stores.base import Store, queries_per_chunk
from .stores.layout import Layout, shuffled


class ScanSearch:
    """A search for about k neighbours. The same rows always give the same search."""

    def __init__(
        self,
        data: Input,
        geometry: Geometry,
        layout: Layout,
        cells: InvertedFile | None,
        is_exact: bool,
        threads: Threads,
    ):
        """Without `cells`, each query scans all rows."""
        self._data, self._geometry, self._read = data, geometry, layout.read
        self.cells, self._is_exact, n = cells, is_exact, data.n_rows
        if cells:
            self._order, self.store = cells.order, cells.store
        else:
            self._order = shuffled(n)
            self.store = layout.pack(layout.read, self._order, np.r_[n], threads)

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        order = self._order if queries is None else np.arange(queries.shape[0])
        blurred, geometry = np.zeros(len(order), np.int32), self._geometry
        cells, symmetric, work = self.cells, None, self.store.work
        if cells and cells.symmetric_probes and queries is None:
            symmetric = SymmetricCandidates(cells, k + 1, threads, report)
            work, report = 1, None
        elif cells and cells.probes:
            work *= cells.probes / cells.count

        def search_rows(rows: Integers, count: int) -> Block:
            points = (
                self._read(rows) if queries is None else geometry.points(queries[rows])
            )
            stored = rows if queries is None else None
            if symmetric:
                indices, measured = symmetric.rank(rows, points, self._scan)
            else:
                indices, measured = self._scan(self.store, points, count, stored)
            is_blurred = measured < geometry.resolution(points)[:, None]
            blurred[rows] = is_blurred.sum(axis=1) - (queries is None)
            return indices, geometry.distances(measured)

        found = collect(
            search_rows,
            order,
            k,
            among_themselves=queries is None,
            chunk=min(queries_per_chunk(work, k), threads.even_chunk(len(order))),
            threads=threads,
            report=report,
            unit=geometry.unit,
        )
        refine(found, blurred, self._data, queries, geometry, self._is_exact, threads)
        return found._replace(order=order) if cells and queries is None else found

    def _scan(
        self, store: Store, points: Matrix, k: int, rows: Integers | None = None
    ) -> Block:
        """`rows` are the numbers of the `points`, if those are stored rows."""
        cells = self.cells
        if not cells or not cells.probes:
            return store.scan(points, k)
        probes = cells.probes
        if k > cells.k + 1:  # The audit has vouched for fewer neighbours.
            probes, rows = cells.probes_beyond(k), None
        probed, centres = cells.nearest(points, probes, rows)
        indices, measured = store.scan(points, k, probed)
        short = np.flatnonzero(cells.is_doubtful(measured, centres))
        # Queries go on to more cells for as long as theirs hold fewer than k rows.
        while len(short) and probes < cells.count:
            probes, some = min(3 * probes, cells.count), points[short]
            probed = cells.nearest(some, probes)[0]
            indices[short], measured[short] = store.scan(some, k, probed)
            short = np.flatnonzero(np.isinf(measured[:, -1]))
        return indices, measured
