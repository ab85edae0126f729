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
]
exclude_patterns = ["_build", "_templates", "jupyter_execute", "**/.ipynb_checkpoints"]
templates_path = ["_templates"]
default_role = "literal"
myst_enable_extensions = ["dollarmath", "colon_fence"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # `nox -s tutorials` runs them.
napoleon_google_docstring = False
napoleon_custom_sections = [("Returns", "notes_style")]  # Ours are prose: the keys that a function writes.
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
python_use_unqualified_type_names = True
html_theme = "sphinx_book_theme"
html_title = project
html_static_path = ["_static"]
html_css_files = ["tutorials.css"]
html_theme_options = {"navbar_persistent": []}  # The sidebar has a search field already.
