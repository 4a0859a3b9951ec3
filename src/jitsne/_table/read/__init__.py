"""From files to a table with values. A library reads each kind of file."""
