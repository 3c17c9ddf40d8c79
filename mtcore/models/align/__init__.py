"""Word alignment: two HMMs, one for each direction, trained by EM to agree."""
