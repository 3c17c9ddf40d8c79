"""The commands by name. Listing them imports none of them."""

import importlib
import keyword
from types import ModuleType

FLOWS = {
    "train": "Train, tune and test a translation system",
    "align": "Learn word alignments of a parallel corpus",
    "clean": "Keep the good pairs of a parallel corpus",
    "phrases": "Extract and score a phrase table",
    "lm": "Estimate an n-gram language model",
    "interpolate": "Mix language models into one",
    "perplexity": "Score or filter a corpus with a language model",
    "tune": "Tune a system's weights on a dev set",
    "shrink": "Prune a system to a size that can be shipped",
    "decode": "Translate a text on the cluster",
    "documents": "Translate a folder of documents",
    "localize": "Fill the missing translations of a whole project",
    "evaluate": "Score translations with BLEU, chrF and TER",
    "count": "Count n-grams or listed phrases",
    "sort": "Sort lines",
    "mapreduce": "Run a Hadoop streaming job or a Python job",
    "naive-bayes": "Train a text classifier",
    "kmeans": "Cluster the rows of CSV files",
    "regression": "Fit weighted least squares to CSV files",
    "grammar": "Estimate a grammar from a treebank",
    "parse": "Parse a text with a grammar",
    "health": "Check and repair a chunk store",
}

TOOLS = {
    "translate": "Translate standard input, or a document",
    "api": "Serve systems over HTTP, with a page to work in",
    "tokenize": "Cut raw text on standard input into tokens",
    "detokenize": "Join tokens on standard input into raw text",
    "learn": "Teach a system new pairs, or take a lesson back",
    "score": "Score standard input with a language model",
    "links": "Align sentence pairs on standard input",
    "project": "Carry tags from a source to its translation",
    "aer": "Score word links against gold links",
    "predict": "Apply a classifier, clusters or a regression to standard input",
    "export": "Print an artifact as text",
    "import": "Read an ARPA file or a Moses system",
    "inspect": "Show what an artifact is, or one key's entries",
    "check": "Verify every stored byte of an artifact",
    "rollback": "Make an earlier version of a system the current one",
    "serve": "Start the Prefect server and UI, with flows and schedules",
    "compile": "Fill the kernel cache ahead of the first run",
    "configs": "List the example configs",
    "store": "Work with a replicated chunk store",
}


def load(name: str) -> ModuleType:
    """The module with a command's `Parameters`, `EXAMPLE` and `run`. It is quick to import."""
    module = name.replace("-", "_") + "_" * keyword.iskeyword(name)
    return importlib.import_module(f"{__package__}.commands.{module}")
