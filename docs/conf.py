from importlib.metadata import version as installed_version

project = "scpotency"
author = "The scpotency developers"
copyright = f"2027, {author}"
release = version = installed_version("scpotency")

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_autodoc_typehints",
]
exclude_patterns = ["_build", "**/.ipynb_checkpoints"]
default_role = "literal"
myst_enable_extensions = ["dollarmath", "colon_fence"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # `nox -s tutorials` runs them.
napoleon_google_docstring = False
napoleon_custom_sections = [("Returns", "notes_style")]  # Ours are prose: the keys that a function writes.
typehints_document_rtype = False
html_theme = "sphinx_book_theme"
html_title = project
