"""Help for a person who corrects a translation: completion, and what an editor shows."""
