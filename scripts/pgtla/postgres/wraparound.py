"""Bringing a cluster to just before the wraparound of its xids."""

from pgtla.postgres.clusters import Cluster

_LAST_CLOG_FILE, _CLOG_FILE_BYTES = "pg_xact/0FFF", 256 * 1024


def move_xids(cluster: Cluster, left: int) -> None:
    """The server must be down, and its rows frozen. It will have so many xids until they wrap."""
    late = str(2**32 - left)
    cluster.run("pg_resetwal", ["-x", late, "-u", late, cluster.data])
    (cluster.data / _LAST_CLOG_FILE).write_bytes(bytes(_CLOG_FILE_BYTES))
    cluster.box.hand_over(cluster.data / _LAST_CLOG_FILE)
