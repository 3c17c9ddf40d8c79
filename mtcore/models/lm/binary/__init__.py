"""KenLM's binary files, which are scored where they lie. docs/formats.md describes them."""
