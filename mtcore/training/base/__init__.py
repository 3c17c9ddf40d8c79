"""Fetches, converts and fine-tunes the pretrained model that `train --base` names."""
