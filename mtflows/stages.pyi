# Made from the commands' parameters by `make stubs`.
# ruff: noqa
# fmt: off
import os
from collections.abc import Sequence
from typing import Literal, TypeAlias

from distributed import Client

from mtcore.mapreduce.engine import Engine
from mtflows.result import Result as Result

Url: TypeAlias = str | os.PathLike[str]

def train(
    *, out: Url = ..., source: Url | Sequence[Url] = ..., target: Url | Sequence[Url] = ...,
    bitext: Url | Sequence[Url] = ..., source_files: Url | Sequence[Url] = ...,
    target_files: Url | Sequence[Url] = ..., columns: Sequence[int] = ...,
    source_lang: str | None = ..., target_lang: str | None = ..., base: str | None = ...,
    tokenized: bool = ..., clean: bool = ..., dev_source: Url | Sequence[Url] = ...,
    dev_target: Url | Sequence[Url] = ..., test_source: Url | Sequence[Url] = ...,
    test_target: Url | Sequence[Url] = ..., background: Url | Sequence[Url] = ...,
    background_source: Url | Sequence[Url] = ..., background_target: Url | Sequence[Url] = ...,
    lm_text: Url | Sequence[Url] = ..., glossary: Url | None = ..., lm_order: int = ...,
    max_length: int = ..., unknown: Literal['copy', 'split'] = ...,
    effort: Literal['normal', 'high'] = ..., tune: bool = ...,
    metric: Literal['bleu', 'chrf'] = ..., seed: int = ..., update: bool = ...,
    keep_versions: int | None = ..., margin: float = ..., source_field: str | None = ...,
    target_field: str | None = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Train, tune and test a translation system."""

def align(
    *, out: Url = ..., source: Url | Sequence[Url] = ..., target: Url | Sequence[Url] = ...,
    bitext: Url | Sequence[Url] = ..., source_files: Url | Sequence[Url] = ...,
    target_files: Url | Sequence[Url] = ..., columns: Sequence[int] = ...,
    source_lang: str | None = ..., target_lang: str | None = ..., raw: bool = ...,
    symmetrize: Literal['posterior', 'intersection', 'union', 'grow-diag-final-and', 'forward', 'reverse'] = ...,
    threshold: float = ..., ibm1_iterations: int = ..., hmm_iterations: int = ...,
    tables: Literal['auto', 'local', 'served'] = ..., source_field: str | None = ...,
    target_field: str | None = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Learn word alignments of a parallel corpus."""

def clean(
    *, out: Url = ..., source: Url | Sequence[Url] = ..., target: Url | Sequence[Url] = ...,
    bitext: Url | Sequence[Url] = ..., source_files: Url | Sequence[Url] = ...,
    target_files: Url | Sequence[Url] = ..., columns: Sequence[int] = ...,
    source_lang: str | None = ..., target_lang: str | None = ..., keep_duplicates: bool = ...,
    exclude: Url | Sequence[Url] = ..., like: Url | Sequence[Url] = ..., keep: str | None = ...,
    source_field: str | None = ..., target_field: str | None = ..., workers: int | None = ...,
    memory: str | None = ..., scheduler: str | Client | None = ..., scratch: Url | None = ...,
    encoding: str = ..., engine: Engine | None = ..., config: Url | None = ..., direct: bool = ...,
    quiet: bool = ...
) -> Result:
    """Keep the good pairs of a parallel corpus."""

def phrases(
    *, out: Url = ..., source: Url | Sequence[Url] = ..., target: Url | Sequence[Url] = ...,
    links: Url | Sequence[Url] = ..., max_length: int = ...,
    smoothing: Literal['none', 'good-turing', 'kneser-ney'] = ...,
    reordering: Literal['word', 'hierarchical'] = ..., limit: int = ..., count_bins: bool = ...,
    prune: bool = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Extract and score a phrase table."""

def lm(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., counts: Url | Sequence[Url] = ...,
    order: int = ..., smoothing: Literal['kneser-ney', 'stupid-backoff'] = ...,
    prune: int | Sequence[int] = ..., prune_entropy: float = ...,
    vocabulary: Url | Sequence[Url] = ..., units: Literal['words', 'characters'] | None = ...,
    sentencepiece: Url | None = ..., normalize: Literal['ccnet'] | None = ...,
    text_field: str | None = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Estimate an n-gram language model."""

def interpolate(
    *, out: Url = ..., model: Url | Sequence[Url] = ..., held_out: Url | Sequence[Url] = ...,
    weights: Sequence[float] = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Mix language models into one."""

def perplexity(
    *, out: Url = ..., model: Url = ..., input: Url | Sequence[Url] = ...,
    min_perplexity: float | None = ..., max_perplexity: float | None = ..., buckets: bool = ...,
    units: Literal['words', 'characters'] | None = ..., sentencepiece: Url | None = ...,
    normalize: Literal['ccnet'] | None = ..., text_field: str | None = ...,
    workers: int | None = ..., memory: str | None = ..., scheduler: str | Client | None = ...,
    scratch: Url | None = ..., encoding: str = ..., engine: Engine | None = ...,
    config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Score or filter a corpus with a language model."""

def tune(
    *, out: Url = ..., model: Url = ..., source: Url | Sequence[Url] = ...,
    target: Url | Sequence[Url] = ..., metric: Literal['bleu', 'chrf'] | None = ...,
    seed: int = ..., nbest: int = ..., iterations: int = ..., workers: int | None = ...,
    memory: str | None = ..., scheduler: str | Client | None = ..., scratch: Url | None = ...,
    encoding: str = ..., engine: Engine | None = ..., config: Url | None = ..., direct: bool = ...,
    quiet: bool = ...
) -> Result:
    """Tune a system's weights on a dev set."""

def shrink(
    *, out: Url = ..., model: Url = ..., max_size: str = ..., dev_source: Url | Sequence[Url] = ...,
    dev_target: Url | Sequence[Url] = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Prune a system to a size that can be shipped."""

def decode(
    *, out: Url = ..., model: Url = ..., input: Url | Sequence[Url] = ..., nbest: int = ...,
    derivations: bool = ..., links: bool = ..., details: bool = ...,
    unknown: Literal['copy', 'split'] | None = ...,
    tables: Literal['auto', 'local', 'served'] = ..., glossary: Url | None = ...,
    no_memory: bool = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Translate a text on the cluster."""

def documents(
    *, out: Url = ..., model: Url = ..., input: Url | Sequence[Url] = ...,
    glossary: Url | None = ..., no_memory: bool = ..., min_confidence: float = ...,
    workers: int | None = ..., memory: str | None = ..., scheduler: str | Client | None = ...,
    scratch: Url | None = ..., encoding: str = ..., engine: Engine | None = ...,
    config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Translate a folder of documents."""

def localize(
    *, out: Url = ..., project: Url = ..., source_lang: str = ...,
    target_lang: str | Sequence[str] = ..., base: str | None = ..., glossary: Url | None = ...,
    min_confidence: float = ..., dry_run: bool = ..., files: str | Sequence[str] = ...,
    exclude: str | Sequence[str] = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Fill the missing translations of a whole project."""

def evaluate(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., reference: Url | Sequence[Url] = ...,
    baseline: Url | None = ..., tokenize: Literal['13a', 'none', 'intl', 'char', 'zh'] | None = ...,
    lowercase: bool = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Score translations with BLEU, chrF and TER."""

def count(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., counts: Url | Sequence[Url] = ...,
    order: int | None = ..., phrases: Url | Sequence[Url] = ..., min_count: int = ...,
    sentence_markers: bool = ..., top: int = ...,
    units: Literal['words', 'characters'] | None = ..., sentencepiece: Url | None = ...,
    normalize: Literal['ccnet'] | None = ..., text_field: str | None = ...,
    workers: int | None = ..., memory: str | None = ..., scheduler: str | Client | None = ...,
    scratch: Url | None = ..., encoding: str = ..., engine: Engine | None = ...,
    config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Count n-grams or listed phrases."""

def sort(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., key_field: int | None = ...,
    separator: str = ..., numeric: bool = ..., reverse: bool = ..., unique: bool = ...,
    workers: int | None = ..., memory: str | None = ..., scheduler: str | Client | None = ...,
    scratch: Url | None = ..., encoding: str = ..., engine: Engine | None = ...,
    config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Sort lines."""

def mapreduce(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., mapper: str | None = ...,
    reducer: str | None = ..., combiner: str | None = ..., job: str | None = ...,
    reducers: int | None = ..., maps: int | None = ..., partitioner: str = ...,
    input_format: str = ..., output_format: str = ..., input_separator: str = ...,
    output_separator: str = ..., compress: bool = ..., pad_keys: bool = ...,
    file: Url | Sequence[Url] = ..., archive: Url | Sequence[Url] = ..., env: Sequence[str] = ...,
    property: Sequence[str] = ..., attempts: int = ..., timeout: float = ..., overwrite: bool = ...,
    workers: int | None = ..., memory: str | None = ..., scheduler: str | Client | None = ...,
    scratch: Url | None = ..., encoding: str = ..., engine: Engine | None = ...,
    config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Run a Hadoop streaming job or a Python job."""

def naive_bayes(
    *, out: Url = ..., input: Url | Sequence[Url] = ...,
    variant: Literal['multinomial', 'bernoulli'] = ..., alpha: float = ...,
    workers: int | None = ..., memory: str | None = ..., scheduler: str | Client | None = ...,
    scratch: Url | None = ..., encoding: str = ..., engine: Engine | None = ...,
    config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Train a text classifier."""

def kmeans(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., k: int = ..., columns: Sequence[str] = ...,
    delimiter: str | None = ..., decimal: Literal['.', ','] | None = ...,
    header_line: int | None = ..., seed: int = ..., start: Url | None = ...,
    max_iterations: int = ..., tolerance: float = ..., workers: int | None = ...,
    memory: str | None = ..., scheduler: str | Client | None = ..., scratch: Url | None = ...,
    encoding: str = ..., engine: Engine | None = ..., config: Url | None = ..., direct: bool = ...,
    quiet: bool = ...
) -> Result:
    """Cluster the rows of CSV files."""

def regression(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., target_column: str = ...,
    columns: Sequence[str] = ..., delimiter: str | None = ...,
    decimal: Literal['.', ','] | None = ..., header_line: int | None = ...,
    weight_column: str | None = ..., tolerance: float = ..., workers: int | None = ...,
    memory: str | None = ..., scheduler: str | Client | None = ..., scratch: Url | None = ...,
    encoding: str = ..., engine: Engine | None = ..., config: Url | None = ..., direct: bool = ...,
    quiet: bool = ...
) -> Result:
    """Fit weighted least squares to CSV files."""

def grammar(
    *, out: Url = ..., input: Url | Sequence[Url] = ..., vertical: int = ..., horizontal: int = ...,
    workers: int | None = ..., memory: str | None = ..., scheduler: str | Client | None = ...,
    scratch: Url | None = ..., encoding: str = ..., engine: Engine | None = ...,
    config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Estimate a grammar from a treebank."""

def parse(
    *, out: Url = ..., model: Url = ..., input: Url | Sequence[Url] = ..., max_length: int = ...,
    scores: bool = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Parse a text with a grammar."""

def health(
    *, store: Url = ..., out: Url | None = ..., repair: bool = ..., gc: bool = ...,
    grace: float = ..., workers: int | None = ..., memory: str | None = ...,
    scheduler: str | Client | None = ..., scratch: Url | None = ..., encoding: str = ...,
    engine: Engine | None = ..., config: Url | None = ..., direct: bool = ..., quiet: bool = ...
) -> Result:
    """Check and repair a chunk store."""
