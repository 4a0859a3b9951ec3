"""One run of the command, stage by stage."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from .._regions import MOST_AXES, Level, find_regions
from .._table import Column, Role, Table
from .._table.names import unused_name
from . import report
from .flags import build_parser
from .inputs import read_source
from .mapping import check_supervision, new_map, placed
from .outputs import Outputs
from .terminal import say, stage
from .writing import Map, write_all


def _compile(options: Namespace) -> None:
    from .compiling import compile_defaults

    if vars(options) != vars(build_parser().parse_args(["--compile"])):
        raise ValueError("--compile takes no file and no other flag. Pass it alone.")
    with stage("Compiling"):
        folder = compile_defaults()
    say(f"Compiled into {folder}")


def _with_regions(table: Table, levels: list[Level]) -> Table:
    """The table with each level's numbers and names. The page has them already."""
    for depth, level in enumerate(levels):
        names = np.array(level.names, object)[level.labels]
        for ending, cells in ("", level.labels), ("_name", names):
            name = unused_name(f"region{depth}{ending}", table.names)
            added = Column(name, cells, role=Role.MAP, is_added=True, is_private=True)
            table = table.followed_by(added)
    return table


def run(options: Namespace) -> None:
    if options.compile:
        return _compile(options)
    check_supervision(options)
    for path in filter(None, [*options.data, *(options.join or ()), options.onto]):
        if not path.exists():
            raise ValueError(f"There is no file {path}. Check its name and its folder.")
    outputs = Outputs.of(options)
    with stage("Reading"):
        source = read_source(options, Path(f"{outputs.stem}.csv").parent)
    outputs = outputs.for_table(source.table)
    for line in source.report:
        say(line)
    graph = near = None
    if options.onto:
        source, Y = placed(source, options)
    else:
        Y, graph, near = new_map(source, options)
    if Y.shape[1] > MOST_AXES:
        say(f"The regions and the page are of the first {MOST_AXES} axes.")
    with stage("Finding regions"), ThreadPoolExecutor() as meanwhile:
        # The regions leave a core idle. If this fails, `write_all` tells why.
        meanwhile.submit(import_module, "jitsne.plot")
        levels = find_regions(Y[:, :MOST_AXES], source.table, graph=graph)
    say(report.of_regions(levels))
    # A cytometrist gates on the regions, so an FCS file always gets them.
    if options.regions or outputs.kind == ".fcs":
        source = replace(source, table=_with_regions(source.table, levels))
    for path in write_all(outputs, Map(source, Y, outputs.title, levels, near)):
        say(f"Wrote {path}")
