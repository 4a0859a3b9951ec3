"""The manual's site: python -m sphinx -W docs site"""

from jitsne import __version__

project, author, release = "jitsne", "the jitsne developers", __version__
copyright = author
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "code"  # Docstrings put names between single backticks.
autodoc_typehints = "none"  # The docstrings give the types in words.
autodoc_member_order = "bysource"
napoleon_use_ivar = True
