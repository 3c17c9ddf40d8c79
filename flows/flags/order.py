"""The order in which a flow's parameters are shown."""

from flows.flags.base import FlowParameters

# A flow's main input, which only one that stands in for it makes optional.
MAIN_INPUT = "input"


def in_order(model: type[FlowParameters]) -> list[str]:
    """What is needed, the flow's other fields, those of shared groups, and those of every flow."""
    own = [each for each in model.__mro__ if issubclass(each, FlowParameters)]
    declared = {name for each in own for name in vars(each).get("__annotations__", ())}

    def rank(name: str) -> tuple[bool, ...]:
        is_needed = model.model_fields[name].is_required() or name == MAIN_INPUT
        return (
            not is_needed,
            name in FlowParameters.model_fields and name != "out",
            name not in declared,
        )

    return sorted(model.model_fields, key=rank)
