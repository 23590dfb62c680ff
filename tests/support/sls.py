"""Writing SLS files, and reading the results of a state run."""

from lab import put

CHANGES, FAILS, PASSES = "test.succeed_with_changes", "test.fail_without_changes", "test.succeed_without_changes"


def outcome(result):
    return {True: "changed" if result["changes"] else "same", False: "failed", None: "pending"}[result["result"]]


def write_sls(daemon, **files):
    for name, text in files.items():
        put(daemon.root / "files" / f"{name.replace('__', '/')}.sls", text)
    return daemon


def outcomes(results):
    assert isinstance(results, dict), results
    ordered = sorted(results.values(), key=lambda result: result["__run_num__"])
    return " ".join(f"{result['__id__']}:{outcome(result)}" for result in ordered)
