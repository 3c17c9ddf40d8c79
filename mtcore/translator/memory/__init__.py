"""The translation memory: stored segments, and the matches that are answered from them."""
