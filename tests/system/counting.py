"""What the tests of counting share, on the host and in the guest: sums over frames."""

import collections
import concurrent.futures


def count(row, event):
    return row.get("counts", {}).get(event, {})


def by_thread(frames, event, field="delta"):
    """{(tid, latest name): the sum over all frames}."""
    sums, names = collections.Counter(), {}
    for frame in frames:
        for thread in frame["threads"]:
            key = thread["tid"], thread["start"]
            sums[key] += count(thread, event).get(field) or 0
            names[key] = thread["comm"]
    return {(key[0], names[key]): value for key, value in sums.items()}


def of_name(frames, event, name):
    """The sums of the threads with that name."""
    return [value for (_, comm), value in by_thread(frames, event).items() if comm == name]


def total(frames, event):
    return count(frames[-1]["all"], event)["total"]


def state(frame, event):
    return next(each for each in frame["events"] if each["name"] == event)


def assert_adds_up(test, frames, most_unattributed=0.01):
    """In every frame: threads + idle + unattributed = all = the sum over CPUs."""
    def raw(rows, event):
        return sum(count(row, event).get("raw") or 0 for row in rows)

    for frame in frames:
        for event in (each["name"] for each in frame["events"]):
            whole, rest = raw([frame["all"]], event), raw([frame["unattributed"]], event)
            where = f"{event} in frame {frame['seq']}"
            test.assertEqual(raw(frame["cpus"], event), whole, where)
            test.assertEqual(raw([*frame["threads"], frame["idle"]], event) + rest, whole, where)
            test.assertLessEqual(rest, whole * most_unattributed, where)


def once(function):
    """Like functools.cache, but a failure is remembered too: a boot that hangs does so once."""
    outcome = concurrent.futures.Future()

    def remembered():
        if not outcome.done():
            try:
                outcome.set_result(function())
            except AssertionError as failure:
                outcome.set_exception(failure)
        return outcome.result()

    return remembered
