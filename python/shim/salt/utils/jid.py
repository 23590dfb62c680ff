from __future__ import annotations

import datetime
import re

FORMAT = "%Y%m%d%H%M%S%f"


def gen_jid(opts: object = None) -> str:
    return datetime.datetime.now(datetime.timezone.utc).strftime(FORMAT)


def is_jid(jid: object) -> bool:
    return isinstance(jid, str) and re.fullmatch(r"\d{20}(_\d+)?", jid) is not None


def jid_to_time(jid: str) -> str:
    return datetime.datetime.strptime(jid[:20], FORMAT).strftime("%Y, %b %d %H:%M:%S.%f") if is_jid(jid) else ""
