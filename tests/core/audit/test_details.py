from core.audit.details import DETAILS, Action
from core.store.schema import events


def test_each_action_has_a_detail_and_no_field_of_one_is_hidden_by_a_column():
    fields = {name for kinds in DETAILS.values() for kind in kinds for name in kind.model_fields}
    assert set(DETAILS) == set(Action)
    assert not fields & {*events.c.keys(), "text"}
