import hostile_calls


def test_a_right_result_or_a_clear_error():
    accepted = hostile_calls.run(4000)
    # Some ops refuse nearly every generated call, and so may need more of their own.
    for name in hostile_calls.OPS:
        assert accepted[name] or hostile_calls.run(400, ops=[name]), name
