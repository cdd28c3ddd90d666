"""The one exception that users see."""


class AuditorError(Exception):
    """Something the user can put right. Each argument is printed as a line of its own, with no traceback."""

    def __str__(self) -> str:
        return "\n".join(self.args)
