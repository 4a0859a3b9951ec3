"""One table, from a file or a data frame to the map, its regions and its page.

    read/ or frames -> roles -> choosing -> features/ -> write/

Each column is typed once, here. What takes a `Table` guesses nothing.
"""

from .column import Column, Labels, Role, Table
from .frames import column_of, table_of

__all__ = ["Column", "Labels", "Role", "Table", "column_of", "table_of"]
