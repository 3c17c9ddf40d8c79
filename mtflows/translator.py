"""The public translator, which can also train the system that it opens."""

from typing import Any, Self

from mtcore.translator import translator


class Translator(translator.Translator):
    __doc__ = translator.Translator.__doc__

    @classmethod
    def train(
        cls, source: Any = None, target: Any = None, out: Any = None, **parameters: Any
    ) -> Self:
        """Train a system, with the parameters of `mtflows train` as keywords, and open it.

        Each text is a path, a list of paths or a list of sentences. With no `out`, the system
        lies in a temporary folder for as long as the translator lives. `engine` is one to run on.
        """
        from mtcore.training.keywords import train_by_keywords

        return train_by_keywords(cls, source=source, target=target, out=out, **parameters)
