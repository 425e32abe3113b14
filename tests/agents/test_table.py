import pytest
from hypothesis import given, settings
from support import any_rules

import dwenv
from dwenv import engine
from dwenv.agents import Agent, make_agent
from dwenv.agents.interface.asking import Conversation, Failure, with_conversation
from dwenv.agents.table import ROLES, SeedKey, Table, let_agents_move
from dwenv.evaluation import host
from dwenv.rules.deals import draw_deal
from dwenv.rules.records import Message
from dwenv.rules.sets import TEAMS


class Talkative(Agent):
    def encode(self, view, rng):
        move = Failure("no_answer", "lost for words") if rng.random() < 0.2 else super().encode(view, rng)
        return with_conversation(move, Conversation((Message("assistant", "hm"),), 2, 1))


@settings(max_examples=30)
@given(any_rules())
def test_a_table_restored_between_any_two_moves_goes_on_as_it_would_have(rules):
    players = {(team, role): Talkative() for team in TEAMS for role in ROLES}
    state = engine.start(draw_deal(dwenv.load_deck(), rules, 0), rules, play_out=True)

    def played(between):
        table, person = Table(state, players, SeedKey(2**100), people=["red_0"]), make_agent("random")
        moves = dict(zip(ROLES, (person.encode, person.decode, person.intercept, person.guess_keywords), strict=True))
        while not (table := between(table)).state.over:
            for seat in table.awaited():
                table.play(seat, moves[table.state.role(seat)](table.view(seat), table.rng(seat)))
                table = between(table)
            let_agents_move([table])
        return table.record()

    assert played(lambda table: Table.restore(table.save(), players)) == played(lambda table: table)


@pytest.mark.parametrize(("saved", "cause"), [(b"{", "damaged"), (b'{"version": 2}', "upgrade")])
def test_a_bad_save_is_refused(saved, cause):
    with pytest.raises(dwenv.DwenvError, match=cause):
        Table.restore(saved, {})


def test_hosting_keeps_transcripts_and_heeds_strict():
    record = host(lambda view: (0, 1, 2), "blue_0", opponent=Talkative(), rules="meta", play_out=True)
    assert [(each.round, each.seat) for each in record.transcripts] == [(round, "red_0") for round in range(8)]
    assert host(lambda view: (0, 0, 0), "blue_0", rules="meta").faults
    with pytest.raises(dwenv.IllegalMoveError, match="twice"):
        host(lambda view: (0, 0, 0), "blue_0", rules="meta", strict=True)
