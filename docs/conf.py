"""Sphinx's settings for `make docs`. The site's source is the whole checkout, for the README."""

import restride

project = "restride"
release = restride.__version__
root_doc = "docs/contents"
include_patterns = ["*.md", "docs/**"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = f"restride {release}"
html_show_copyright = False
html_copy_source = False
myst_heading_anchors = 3
highlight_language = "none"
default_role = "code"

autodoc_default_options = {"members": True, "undoc-members": True}
maximum_signature_line_length = 80
