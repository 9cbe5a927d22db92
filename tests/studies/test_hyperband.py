from collections import Counter

from blindfit.studies.hyperband import Schedule, Slot


def test_a_full_round_has_the_brackets_of_the_paper():
    brackets = Counter(slot.bracket for slot in Schedule(81, None).slots())
    assert brackets == {0: 81, 1: 34, 2: 15, 3: 8, 4: 5}


def test_rungs_are_at_least_an_epoch():
    assert [Schedule(epochs, None).last_rung for epochs in (1, 2, 3, 80, 243)] == [0, 0, 1, 3, 5]


def test_a_longer_study_begins_with_a_shorter_one():
    assert Schedule(27, 300).slots()[:17] == Schedule(27, 17).slots()


def test_every_rival_is_in_an_earlier_wave():
    done = set()
    for wave in Schedule(81, 100).waves():
        assert all(Slot(s.bracket, i) in done for s in wave for i in range(s.n_rivals))
        done |= set(wave)
    assert len(done) == 100
    assert [Slot(0, position).n_rivals for position in range(9)] == [0, 1, 2, 2, 4, 4, 4, 4, 8]
