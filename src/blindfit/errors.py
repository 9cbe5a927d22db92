"""The exceptions and the warnings that blindfit raises."""


class InputError(ValueError):
    """Bad data or options. The message names the place, the cause and the remedy."""


class BlindfitWarning(UserWarning):
    """Something that may make a result misleading, and what to do about it."""


class InterruptedWarning(BlindfitWarning):
    """The work was interrupted, and the result is the best so far."""
