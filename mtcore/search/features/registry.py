"""The list of models. Each line finds those of its kind that a system's parts hold.

A new model is a file in this folder and a line here. Its weights, its place in n-best lists and
its share of recombination all follow from its `Feature`.
"""

from mtcore.search.features import (
    backward,
    domains,
    joint,
    language_models,
    lexical,
    meaning,
    operations,
    penalties,
)

MODELS = [
    language_models.language_models,
    operations.operation_sequences,
    joint.joint_models,
    backward.backward_models,
    lexical.lexical_models,
    domains.domain_models,
    meaning.meaning_models,
    penalties.penalties,
]
