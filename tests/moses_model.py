"""A Moses model that is small enough to score on paper."""

INI = """\
# The layout is that of train-model.perl.
[input-factors]
0

[mapping]
0 T 0

[distortion-limit]
6

[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TM num-features=4 path=phrase-table input-factor=0 output-factor=0
LexicalReordering num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering-table
Distortion
KENLM name=Words factor=0 path=lm.arpa order=2

[weight]
UnknownWordPenalty0= 1
WordPenalty0= -0.5
PhrasePenalty0= 0.2
TM= 0.1 0.2 0.3 0.4
LexicalReordering0= 0.01 0.02 0.03 0.04 0.05 0.06
Distortion0= 0.05
Words= 0.5
"""

PHRASES = """\
maison ||| house ||| 0.8 0.7 0.6 0.5 ||| 0-0 ||| 10 12 8 ||| |||
la ||| the ||| 0.5 0.4 0.9 0.3 ||| 0-0 ||| 18 10 9 ||| |||
bleue ||| blue ||| 1 0.25 1 0.125 ||| 0-0 ||| 2 2 2 ||| |||
maison ||| home ||| 0.2 0.1 0.1 1e-05 ||| 0-0 ||| 5 12 1 ||| |||
l'été venu ||| come summer ||| 1 0.5 1 0.5 ||| 1-0 0-1 ||| 1 1 1 ||| |||
"""

REORDERING = """\
bleue ||| blue ||| 0.1 0.2 0.7 0.15 0.6 0.25
la ||| the ||| 0.9 0.05 0.05 0.5 0.1 0.4
maison ||| house ||| 0.3 0.45 0.25 0.35 0.3 0.35
maison ||| home ||| 0.6 0.2 0.2 0.6 0.2 0.2
"""

ARPA = """\
\\data\\
ngram 1=7
ngram 2=4

\\1-grams:
-3\t<unk>\t0
-99\t<s>\t-0.5
-1\t</s>\t0
-1\tthe\t-1
-2\tblue\t-1
-2\thouse\t-1
-2.5\thome\t-1

\\2-grams:
-0.1\t<s> the
-0.2\tthe blue
-0.3\tblue house
-0.4\thouse </s>

\\end\\
"""


def write_model(folder, ini=INI, phrases=PHRASES, reordering=REORDERING, save=str.encode):
    """Returns the path of the moses.ini."""
    folder.mkdir(exist_ok=True)
    texts = {"moses.ini": ini, "phrase-table": phrases, "reordering-table": reordering}
    for name, text in (texts | {"lm.arpa": ARPA}).items():
        (folder / name).write_bytes(save(text))
    return folder / "moses.ini"
