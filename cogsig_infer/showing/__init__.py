"""Paint text by predicted gaze: on a terminal, as a page, or in a notebook."""

from cogsig_infer.showing.showing import Painting, show, show_file

__all__ = ["Painting", "show", "show_file"]
