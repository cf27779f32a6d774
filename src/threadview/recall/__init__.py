"""Finding the old passages that a question needs, and shortening long texts by their content."""

from threadview.recall.dating import Arrivals
from threadview.recall.embedder import Embedder
from threadview.recall.excerpts import Excerpt, excerpt
from threadview.recall.index import Index
from threadview.recall.measure import Measure
from threadview.recall.note import render
from threadview.recall.offers import Shown
from threadview.recall.ranking import Ranking

__all__ = ["Arrivals", "Embedder", "Excerpt", "Index", "Measure", "Ranking", "Shown", "excerpt", "render"]
