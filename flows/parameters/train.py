"""The parameters of `train`, which `Translator.train` shares."""

from mtcore.system.training.parameters import TrainParameters

Parameters = TrainParameters

EXAMPLE = (
    "mtflows train --source train.de --target train.en --source-lang de --target-lang en \\\n"
    "  --dev-source dev.de --dev-target dev.en --out runs/de-en"
)
