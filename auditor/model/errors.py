"""The one exception that users see."""


class AuditorError(Exception):
    """Something the user can put right. Each line of the message is printed as an error, with no traceback."""
