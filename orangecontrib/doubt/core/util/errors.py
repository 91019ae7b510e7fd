"""The error that users see."""


class DoubtError(ValueError):
    """Input that cannot be analysed. The message names the cause and the cure."""
