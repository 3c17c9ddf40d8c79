"""Other tools' files of language models."""
