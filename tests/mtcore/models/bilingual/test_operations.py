"""Operation sequences, on paper and cut into phrases."""

import numpy as np

from mtcore.models.bilingual.linked import Links, spelling_hashes
from mtcore.models.bilingual.operations import operations_of
from storage.columns import Ragged


def operations(source, target, pharaoh, whole=False):
    words = [
        spelling_hashes(Ragged.of_strings(side.split()))[:, 0].copy() for side in (source, target)
    ]
    links = Ragged.of_lists([[int(at) for link in pharaoh.split() for at in link.split("-")]])
    linked = Links.of(*(np.array([0, len(side)]) for side in words), links)
    found = operations_of(*words, linked, whole)
    return found.sequences.data.tolist(), found.entries[0], found.exits[0]


def only(*pair):
    [operation] = operations(*pair)[0]
    return operation


def test_a_sentence_is_its_translations_in_target_order_with_jumps_between():
    found = operations("er hat ja es gesehen", "he did see it .", "0-0 1-1 3-3 4-2", whole=True)[0]
    he, did, see, it = (
        only(*pair.split(), "0-0") for pair in ["er he", "hat did", "gesehen see", "es it"]
    )
    deleted, inserted = only("ja", "", ""), operations("x", "y .", "0-0")[0][1]
    assert found == [he, did, deleted, 1, see, -2, it, inserted]
    assert len(set(found)) == len(found)


def test_words_with_the_same_links_are_one_operation_and_a_phrase_leaves_its_entry_open():
    assert only("im", "in the", "0-0 0-1") != only("im", "in", "0-0")
    sequence, entry, exit_ = operations("maison bleue", "blue house", "0-1 1-0")
    assert (sequence[1], entry, exit_) == (-2, 1, 1)
    assert operations("maison bleue", "blue house", "0-1 1-0", whole=True)[0] == [1, *sequence]


def test_spellings_hash_by_fnv_and_affixes_count_letters():
    def fnv(text):
        hashed = 0xCBF29CE484222325
        for byte in text.encode():
            hashed = (hashed ^ byte) * 0x100000001B3 % (1 << 64)
        return hashed

    found = spelling_hashes(Ragged.of_strings(["überstraße", "ö"])).view(np.uint64)
    assert found.tolist() == [[fnv("überstraße"), fnv("über"), fnv("aße")], [fnv("ö")] * 3]


def test_a_word_with_no_link_is_for_the_same_source_word_as_the_next():
    links = Links.of(
        np.array([0, 4, 6]), np.array([0, 4, 5]), Ragged.of_lists([[3, 1, 0, 2, 2, 2], []])
    )
    assert links.affiliations().tolist() == [3, 3, 1, 1, 4]
    assert links.visits().to_lists() == [[3, 1], []]
