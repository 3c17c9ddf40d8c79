"""The `perplexity` flow."""

from flows.cli.summary import Summary
from flows.parameters.perplexity import Parameters
from mtcore.corpus.text import scan
from mtcore.lm.query.filtering import Limits, score_text
from mtcore.lm.query.scorer import Perplexity
from mtcore.lm.store.model import StoredModel
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

    model = StoredModel.open(parameters.model)
    text = scan(engine, parameters.input, parameters.encoding)
    limits = Limits(parameters.min_perplexity, parameters.max_perplexity)
    filtering = limits != Limits()
    scored = score_text(engine, model, text, parameters.out, limits if filtering else None)
    facts = Perplexity(**scored.statistics["sums"]).facts()
    if filtering:
        facts["Lines kept"] = f"{scored.statistics['lines_written']:,} of {text.lines:,}"
    return Summary(scored, facts=facts, next_command=["mtflows", "export", parameters.out])
