"""The ways to draw a landscape."""

from .flat import draw_contours
from .interactive import plotly_figure
from .scene import Scene, caption, panel_shape
from .solid import draw_densities, draw_terrain

__all__ = ["Scene", "caption", "draw_contours", "draw_densities", "draw_terrain", "panel_shape", "plotly_figure"]
