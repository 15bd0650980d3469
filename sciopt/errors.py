"""The one family of errors that sciopt raises for bad input. Each names the cause and the cure."""


class SciOptError(ValueError):
    """Base of every error that the user can mend."""


class InputError(SciOptError):
    """An array, a geometry or an argument does not make sense."""


class FileError(SciOptError):
    """A file cannot be read or written."""


class MethodError(SciOptError):
    """A method is unknown, broken, misconfigured or does not apply."""


class DivergenceError(MethodError):
    """A solver's estimate ran away."""


class LimitError(SciOptError):
    """The job needs more memory than there is."""


class MaskWarning(UserWarning):
    """The mask does not seem to belong to the snapshot."""
