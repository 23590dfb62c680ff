from types import ModuleType

from salt import submodule
from salt.exceptions import SaltException, SaltRenderError


class DeserializationError(SaltRenderError, RuntimeError): ...
class SerializationError(SaltException, RuntimeError): ...


def __getattr__(name: str) -> ModuleType:
    return submodule(__name__, name)
