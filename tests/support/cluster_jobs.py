"""Giving a cluster jobs, and finding which members store them."""

import contextlib
import sqlite3

from members import connected_peer, name_of, succeeds


def stored(member):
    """{jid: its minions that have returned}, in this member's own database."""
    path = member.root / f"cache/brine-{name_of(member)}.sqlite"
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        rows = database.execute("SELECT jid, count(minion) FROM jobs LEFT JOIN returns USING (jid) GROUP BY jid")
        return {jid: count for jid, count in rows if jid.startswith("job")}


def send_return(member, jids, minion="web", result="done"):
    with connected_peer(member, minion) as peer:
        peer.sign_in()
        for jid in jids:
            assert peer.send_return(jid, result) is None
    return list(jids)


def shard(cluster, replicas, name="ring", numbers=(1, 2, 3)):
    succeeds(cluster[1], "run", "cluster.ring_create", name, str(cluster.names(*numbers)))
    succeeds(cluster[1], "run", "cluster.ring_set", name, "members=voters", f"replicas={replicas}")
    succeeds(cluster[1], "run", "cluster.route_set", "jobs", name)
    cluster.everywhere(lambda member: member.runner("cluster.routes")["routes"] == {"jobs": name}, "the route")


def copies(cluster, jids):
    held = [stored(member) for member in cluster.members.values()]
    return {sum(jid in jobs for jobs in held) for jid in jids}
