"""The one exception that users are meant to see."""


class InputError(Exception):
    """A fault that the user can mend.

    The message is one line: the file, the line or utterance, the cause and the remedy.
    """
