"""A markovized PCFG from a treebank, and exact CKY parsing with it."""
