import hostile_calls


def test_a_right_result_or_a_clear_error():
    assert sorted(hostile_calls.run(4000)) == hostile_calls.OPS
