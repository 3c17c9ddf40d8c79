"""The names of a grammar's symbols. Annotations are in round brackets, which no label can hold.

`NP(S)` is an NP under an S, and `S(VP)()` an S under a VP whose only child is a phrase.
`(NP(S))(DT)` is the rest of an `NP(S)` after a DT.
"""

ROOT = "ROOT"


def label_of(symbol: str) -> str:
    """The treebank's label, which is empty for a symbol that binarization added."""
    return symbol.partition("(")[0]
