"""Pictures of maps, and pages to explore them. They need the extra `plot`."""

from .._runtime.extras import needing_extra

with needing_extra("plot", "jitsne.plot"):
    from ._page import Page, explore
    from ._panels import panels
    from ._pictures import loss_curve, scatter, side_by_side

__all__ = ["Page", "explore", "loss_curve", "panels", "scatter", "side_by_side"]
