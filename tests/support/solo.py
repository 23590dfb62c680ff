"""States on a masterless minion, for tests that change only their own directory."""

import json

from lab import put
from sls import outcome


class Solo:
    def __init__(self, lab, **options):
        self.minion = lab.minion("solo", **options)
        self.root, self.call = self.minion.root, self.minion.call

    def once(self, function, name, /, *flags, **arguments):
        state = {function: [{key: value} for key, value in {"name": name, **arguments}.items()]}
        put(self.root / "files/case.sls", "#!json\n" + json.dumps({"case": state}, default=str))
        results = self.call("state.apply", "case", *flags)
        assert isinstance(results, dict), results
        return next(iter(results.values()))

    def expect(self, wanted, function, name, /, *flags, **arguments):
        result = self.once(function, name, *flags, **arguments)
        assert outcome(result) == wanted, result
        return result

    def ensure(self, function, name, /, **arguments):
        """A state whose change test=True predicts, that then makes it, and that has nothing to do after that."""
        self.expect("pending", function, name, "test=True", **arguments)
        real = self.expect("changed", function, name, **arguments)
        self.expect("same", function, name, "test=True", **arguments)
        self.expect("same", function, name, **arguments)
        return real

    def refusal(self, function, name, /, **arguments):
        return self.expect("failed", function, name, **arguments)["comment"]
