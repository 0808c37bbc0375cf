"""Sphinx's settings for `make docs`. The site's source is the whole checkout, for the README."""

from typing import Any

from sphinx.application import Sphinx
from sphinx.ext import autodoc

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
autodoc_member_order = "groupwise"
autoclass_content = "both"


def setup(app: Sphinx) -> None:
    """autodoc takes nanobind's functions and methods for data, unless it is told."""

    def add(kind: type[autodoc.Documenter], type_name: str) -> None:
        class Compiled(kind):
            priority = autodoc.AttributeDocumenter.priority + 1

            @classmethod
            def can_document_member(cls, member: Any, *details: Any) -> bool:
                return type(member).__name__ == type_name

        Compiled.objtype, Compiled.directivetype = type_name, kind.objtype
        app.add_autodocumenter(Compiled)

    add(autodoc.FunctionDocumenter, "nb_func")
    add(autodoc.MethodDocumenter, "nb_method")
