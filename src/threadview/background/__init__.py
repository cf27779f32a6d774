"""Slow calls run on other threads, so the code that waits for them is written once.

A step that needs a summariser or an embedder is a generator: it calls `start`, then `yield from wait(...)`.
`run` and `arun` drive such a generator, blocking or not.
"""

from threadview.background.jobs import Stuck, start
from threadview.background.steps import LONG_WORK, Steps, Wait, arun, arun_eagerly, run, wait

__all__ = ["LONG_WORK", "Steps", "Stuck", "Wait", "arun", "arun_eagerly", "run", "start", "wait"]
