"""A pretrained neural model, whose drafts the phrase decoder joins with the memory."""
