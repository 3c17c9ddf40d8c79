"""What a corpus's translators always carry over: negations and content words."""
