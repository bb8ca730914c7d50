"""Does a language model represent truth, where, and can that representation be trusted?

The names in __init__.pyi are the whole public interface. They load on first use, so importing the package imports
neither torch nor transformers.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
