"""What tests/tools/call.c is to Brine, for Salt. It runs under Salt's Python, and forks for each request."""

import json
import os
import sys
from collections.abc import Mapping

import salt.config
import salt.minion
import salt.state  # so that no child has to import it
import salt.utils.args
import salt.utils.jid


def plain(value):
    """The json module would read Salt's own subclasses of dict as empty."""
    if isinstance(value, Mapping):
        return {key: plain(value[key]) for key in value}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def run(request):
    os.chdir(request["cwd"])
    options = salt.config.minion_config(f"{request['config_dir']}/minion")
    options.update({"__cli": "salt-call", "caller": True})
    os.makedirs(f"{options['cachedir']}/proc", exist_ok=True)
    os.makedirs(options["sock_dir"], exist_ok=True)
    functions = salt.minion.SMinion(options).functions
    job = {"fun": request["fun"], "pid": os.getpid(), "jid": salt.utils.jid.gen_jid(options), "tgt": "salt-call"}
    try:
        function = functions[request["fun"]]
        args, kwargs = salt.minion.load_args_and_kwargs(function, salt.utils.args.parse_input(request["words"]), job)
        result = function(*args, **kwargs)
    except Exception as error:
        return {"error": repr(error)}
    failed = isinstance(result, dict) and not all(result.get(key, True) for key in ("result", "success"))
    return {"return": plain(result), "retcode": functions.pack["__context__"].get("retcode") or int(failed)}


def main():
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        if not (child := os.fork()):
            print(json.dumps(run(json.loads(line)), default=repr), file=out, flush=True)
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            sys.exit(1)


if __name__ == "__main__":
    main()
